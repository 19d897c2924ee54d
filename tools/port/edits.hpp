#pragma once

#include "source.hpp"

namespace gantry::port {

/// Replacements in a file, none of which overlap.
class Edits {
 public:
  explicit Edits(const Source& source) : source_(source) {}

  /// Insertions at one place keep their order, and come before a replacement there.
  void replace(Range range, std::string text) { edits_.push_back({range, std::move(text)}); }

  /// With the blanks around it, and its lines if nothing else is on them.
  void remove(Range range) { removals_.push_back(range); }

  /// Puts statements before the one that starts there: on lines of their own if that one has.
  void insert_before(std::size_t offset, const std::vector<std::string>& statements);

  /// The end of the last `#include` at file scope that comes before all the tokens, and is
  /// compiled whenever one of them is.
  [[nodiscard]] std::size_t end_of_includes(const std::vector<const Token*>& users) const;
  /// Puts lines there.
  void insert_after_includes(const std::vector<const Token*>& users, std::string_view lines);

  [[nodiscard]] bool writes(std::string_view text) const;
  [[nodiscard]] std::string applied() const;
  [[nodiscard]] std::string unified_diff(const std::string& path) const;

 private:
  struct Edit {
    Range range;
    std::string text;
  };

  [[nodiscard]] std::vector<Range> widened_removals() const;
  [[nodiscard]] std::vector<Edit> in_order() const;

  const Source& source_;
  std::vector<Edit> edits_;
  std::vector<Range> removals_;
};

}  // namespace gantry::port
