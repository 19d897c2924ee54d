#pragma once

#include <string_view>

namespace gantry::program {

/// Whether a header that `bind` writes may find the word defined as a macro. Device code includes
/// far less than host code, so it is free to use such names.
bool is_common_macro(std::string_view word);

}  // namespace gantry::program
