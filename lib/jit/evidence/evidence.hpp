#pragma once

#include "jit/headers/header_search.hpp"

namespace gantry::detail {

/// Compiles, and appends source notes to the code. That takes one call of `compiler` where the
/// names of the kernels can be guessed from the text, and otherwise two.
Outcome compile_with_evidence(const Invocation& invocation, const HeaderSearch& headers,
                              const Invoker& compiler);

/// The same, for nvcc and for relocatable code, where a probe would leave its own symbols in the
/// code. So the source is compiled alone, and then again for each probe. With `is_relocatable`, the
/// notes also describe the device functions and variables that are shared with other units.
Outcome compile_then_describe(const Invocation& invocation, const HeaderSearch& headers,
                              const Invoker& compiler, bool is_relocatable);

}  // namespace gantry::detail
