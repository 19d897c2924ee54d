#pragma once

// For a file that launches kernels which another file has bound: `Kernel`, `Function`, `Stream`,
// `Batch`, `Buffer` and `View`. It is quicker to compile than <gantry/gantry.hpp>, which may be
// included before or after it.

// Field names then come from Gantry's own structured bindings, and are the same.
#define GANTRY_WITHOUT_PFR

#include <gantry/driver/buffer.hpp>
#include <gantry/launch/batch.hpp>
#include <gantry/launch/kernel.hpp>

#undef GANTRY_WITHOUT_PFR
