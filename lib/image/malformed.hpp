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

}  // namespace gantry::detail
