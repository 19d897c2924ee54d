#pragma once

// fmt's implementation is compiled once, in format.cpp: users link no fmt, and no other file pays
// for its heavy headers. Its assertions would be calls into the library that is not linked.
#define FMT_ASSERT(condition, message) static_cast<void>(0)

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#if __has_include(<fmt/base.h>)
#include <fmt/base.h>
#else
#include <fmt/core.h>
#endif

namespace gantry::detail {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string str_format(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  return format_erased(pattern, fmt::make_format_args(arguments...));
}

/// "1 byte", "4 bytes".
std::string counted(std::size_t count, std::string_view noun);

/// Text from a file, with `\xNN` for each byte that could upset a terminal or end a line.
std::string printable(std::string_view bytes);

std::string join(const std::vector<std::string>& items, std::string_view separator);

/// "a", "a and b", "a, b and c".
std::string listed(const std::vector<std::string>& items);

}  // namespace gantry::detail
