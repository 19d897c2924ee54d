#pragma once

#include <functional>

#include "batch/recording.hpp"

namespace gantry::detail {

/// For the checked mode: makes a concurrent batch's launch, and throws `Error` if it changes a byte
/// that it was not given to write. It looks at the whole of each buffer that it is given.
void launch_and_check_promise(const Recording& recording, std::uint32_t step,
                              const ContextState& context, StreamRef stream,
                              const std::function<void()>& launch);

}  // namespace gantry::detail
