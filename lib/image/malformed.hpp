#pragma once

#include <cstddef>
#include <string>

namespace gantry::detail {

/// What the readers throw. `Image` adds the file's name and the caller, and throws `ImageError`.
struct Malformed {
  std::string reason;
  std::size_t line = 0;
  std::size_t column = 0;
};

inline constexpr std::size_t longest_name = std::size_t{1} << 20U;

inline std::string name_too_long(std::size_t length) {
  return "a name has " + std::to_string(length) + " characters, and the limit is " +
         std::to_string(longest_name);
}

}  // namespace gantry::detail
