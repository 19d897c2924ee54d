#pragma once

#include <string>
#include <string_view>

namespace gantry::detail {

/// Undoes what editors and shells do to text: UTF-16, a byte-order mark, CR or CRLF line ends, and
/// trailing NULs. Line numbers do not change.
std::string normalise_text(std::string bytes);

bool is_ascii(std::string_view text);

}  // namespace gantry::detail
