#pragma once

#include <functional>

#include "driver/operation.hpp"
#include "launch/function_state.hpp"

namespace gantry::detail {

/// Whether a kernel's body names an array that its PTX declares `.extern .shared`.
bool uses_dynamic_shared(std::string_view ptx, std::string_view body);

/// A launch under `GANTRY_CHECK=1`: it looks its pointers up, calls `launch`, waits, and looks at
/// the guard zones.
void launch_checked(const StreamOperation& call, const FunctionState& function, Signature signature,
                    const void* const* arguments, std::size_t shared_bytes,
                    const std::function<void()>& launch);

}  // namespace gantry::detail
