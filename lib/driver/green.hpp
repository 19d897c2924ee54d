#pragma once

#include <gantry/driver/device.hpp>

#include "driver/failure.hpp"

// A green context is a primary context that runs its kernels on only some multiprocessors.
namespace gantry::detail {

/// The caller must destroy it. See `Context::green`.
CUgreenCtx create_green_context(const Call& call, Device device, unsigned count, unsigned first);

unsigned multiprocessors_of(const Call& call, CUgreenCtx green);

}  // namespace gantry::detail
