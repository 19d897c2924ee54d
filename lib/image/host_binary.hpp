#pragma once

#include <string_view>
#include <vector>

#include "image/fatbin.hpp"

namespace gantry::detail {

/// An executable, a shared library, an object file or a static archive, of Linux or Windows.
bool is_host_binary(std::string_view bytes);

/// The entries of every fatbin in it. Throws `Malformed`.
std::vector<Payload> list_host_binary(std::string_view bytes);

}  // namespace gantry::detail
