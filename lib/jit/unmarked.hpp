#pragma once

#include "jit/headers/header_search.hpp"

namespace gantry::detail {

/// nvcc leaves out a host function or variable that no device code uses, and NVRTC refuses it.
/// Returns whether the log has such refusals, and device code names none of them but the constexpr
/// ones. They can then be compiled as the device's, to the same effect.
bool has_only_idle_host_code(std::string_view log, const HeaderSearch& headers);

}  // namespace gantry::detail
