#pragma once

#include <functional>

#include "jit/header_search.hpp"

namespace gantry::detail {

using Compiler = std::function<Outcome(Invocation)>;

/// Compiles, and appends source notes to the code. That takes one call of `compiler` where the
/// names of the kernels can be guessed from the text, and otherwise two.
Outcome compile_with_evidence(const Invocation& invocation, const HeaderSearch& headers,
                              const Compiler& compiler);

}  // namespace gantry::detail
