#pragma once

#include <functional>

#include "driver/operation.hpp"
#include "launch/function_state.hpp"

namespace gantry::detail {

/// A launch under `GANTRY_CHECK=1`: it looks its pointers up, calls `launch`, waits, and looks at
/// the guard zones.
void launch_checked(const StreamOperation& call, const FunctionState& function, Signature signature,
                    const void* const* arguments, const std::function<void()>& launch);

}  // namespace gantry::detail
