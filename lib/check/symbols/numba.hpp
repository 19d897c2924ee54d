#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "check/cxx_text.hpp"

// Numba mangles a kernel's name as C++ does, but with its own types in it.

namespace gantry::detail {

/// `name` is as the demangler spells it, with its ABI tags.
bool is_numba_name(std::string_view name);

/// The parameters that Numba compiles for arguments of these types: an array, a tuple or a complex
/// number becomes several. Nothing if there is a type whose parameters are not known.
std::optional<std::vector<SpelledType>> numba_parameters(
    const std::vector<std::string_view>& types);

}  // namespace gantry::detail
