#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gantry::port {

/// Offsets in the file.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool holds(std::size_t offset) const { return begin <= offset && offset < end; }
};

struct Token {
  std::string_view text;
  Range range;
  std::size_t branch = 0;  ///< which branch of which `#if` it is in; 0 for none
  bool in_directive = false;
  bool is_skipped = false;  ///< in this configuration
  bool is_dead = false;     ///< in every one, under `#if 0`
};

/// The arguments in the parentheses after a name; none if there are no parentheses.
std::vector<Range> arguments_after(const Token* name, std::size_t& end);

/// As the names of macros are.
bool is_in_capitals(std::string_view name);

/// A file's text as it is written.
class Source {
 public:
  explicit Source(std::string contents);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() = default;

  /// `ranges` are those of all its tokens but comments.
  void set_tokens(const std::vector<Range>& ranges, const std::vector<Range>& skipped);

  [[nodiscard]] std::string_view text(Range range) const {
    return std::string_view{bytes}.substr(range.begin, range.end - range.begin);
  }

  /// The first token that starts at `offset` or later. An empty one follows the last.
  [[nodiscard]] const Token* token_from(std::size_t offset) const;

  [[nodiscard]] std::size_t line_of(std::size_t offset) const;
  [[nodiscard]] std::size_t line_start(std::size_t offset) const;
  /// Where the next line starts.
  [[nodiscard]] std::size_t line_end(std::size_t offset) const;
  /// From the end of a token: the start of the next line that is in no comment, or else, if a token
  /// comes first, the same place.
  [[nodiscard]] std::size_t break_after(std::size_t offset) const;
  [[nodiscard]] std::string indent_at(std::size_t offset) const;

  std::string bytes;
  std::string newline;
  std::vector<Token> tokens;
};

}  // namespace gantry::port
