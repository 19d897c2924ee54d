#pragma once

#include <map>

#include "parse/source.hpp"

namespace gantry::port {

/// Replacements in a file, none of which overlap.
class Edits {
 public:
  explicit Edits(const Source& source) : source_(source) {}

  /// Insertions at one place keep their order, and come before a replacement there.
  void replace(Range range, std::string text) { edits_.emplace(range, std::move(text)); }

  /// Removes code, with its line if nothing else is on it or takes its place. A NUL marks the
  /// place.
  void remove(Range range, const std::string& instead = "") { replace(range, '\0' + instead); }

  /// The end of the last `#include` at file scope that comes before all the tokens, and is
  /// compiled whenever one of them is.
  [[nodiscard]] std::size_t end_of_includes(const std::vector<const Token*>& users) const;
  /// Puts whole lines there, with the file's own line ends.
  void insert_lines(std::size_t at, std::string_view lines);
  /// The items with commas, on as many lines as they need. Each further one starts with `margin`.
  [[nodiscard]] std::string wrapped(const std::vector<std::string>& items,
                                    const std::string& margin) const;

  [[nodiscard]] std::string applied() const;

 private:
  const Source& source_;
  std::multimap<Range, std::string> edits_;
};

}  // namespace gantry::port
