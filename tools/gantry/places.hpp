#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gantry::program {

/// Lines and columns count from 1, and a column is a byte.
struct Place {
  std::string file;
  std::size_t line = 0;
  std::size_t column = 0;

  /// "file:line:column".
  [[nodiscard]] std::string text() const;
};

/// Where the lines of a text start, so that placing an offset does not count them again.
class LineIndex {
 public:
  LineIndex(std::string_view name, std::string_view text);

  [[nodiscard]] Place place_of(std::size_t offset) const;

 private:
  std::string name_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace gantry::program
