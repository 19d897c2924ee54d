#pragma once

#include <string>
#include <string_view>

namespace gantry::program {

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view bytes);

}  // namespace gantry::program
