#pragma once

#include <cstddef>

#include "driver/operation.hpp"
#include "image/image_state.hpp"

namespace gantry::detail {

/// Loads the best entry of one fatbin that the device takes into `module`, and returns its index.
/// Gantry chooses, not the driver, so that signatures are checked against the very code that runs.
std::size_t load_best_entry(const Operation& call, const ImageState& image, std::size_t fatbin,
                            CUmodule& module);

}  // namespace gantry::detail
