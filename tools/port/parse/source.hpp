#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <unordered_map>

#include "detail/format.hpp"
#include "parse/clang.hpp"

// A file as it is written, with every branch of every `#if` in it.
namespace gantry::port {

using detail::str_format;

/// Thrown to say why something cannot be rewritten, or not in the form that was tried.
struct Obstacle {
  std::string reason;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<const Args&...> reason, const Args&... arguments) {
  throw Obstacle{str_format(reason, arguments...)};
}

/// Empty tokens surround the code and each directive, so any token has three neighbours each way.
struct Token {
  [[nodiscard]] bool is(std::string_view word) const { return text == word; }
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> words) const;
  [[nodiscard]] bool is_word() const { return is_identifier || is_keyword; }
  /// The token after this one, or after the brackets that it opens.
  [[nodiscard]] const Token* after() const { return (partner > this ? partner : this) + 1; }

  std::string_view text = {};
  Range range = {};
  std::size_t branch = 0;  ///< an index into `Source::branches`
  bool is_identifier = false;
  bool is_keyword = false;
  bool is_skipped = false;  ///< an `#if` leaves it out with these flags
  bool in_directive = false;
  const Token* partner = nullptr;  ///< a bracket's other half; for any other token, itself
  const Token* outer = nullptr;    ///< the innermost bracket that is open here; null if none
};

using Tokens = std::span<const Token>;

inline const Token* end_of(Tokens tokens) { return tokens.data() + tokens.size(); }
inline const Token* token_before(Tokens tokens) { return tokens.data() - 1; }
inline bool holds(Tokens tokens, const Token* token) {
  return tokens.data() <= token && token < end_of(tokens);
}
inline Range range_of(Tokens tokens) {
  return {tokens.front().range.begin, tokens.back().range.end};
}
bool mentions(Tokens tokens, std::initializer_list<std::string_view> words);
bool are_alike(Tokens a, Tokens b);

/// What stands between a bracket and its partner.
Tokens inside(const Token& open);
Tokens without_parentheses(Tokens tokens);
/// Splits at each `separator` that no bracket encloses. No tokens give no parts.
std::vector<Tokens> split(Tokens tokens, std::string_view separator = ",");
/// From a token up to the next comma, semicolon or closing bracket.
Tokens operand_at(const Token* first);
/// Whether a type seems to stand before the name.
bool is_declared(const Token& name);
/// The name before the parentheses that enclose a token; null if there is none.
const Token* callee_around(const Token& token);

struct Directive {
  Tokens tokens;  ///< from the `#`
  Range lines;
  std::size_t next = 0;  ///< after an `#if`, `#elif` or `#else`, the index of what ends its arm
};

/// One arm of a conditional. Branch 0 is the whole file.
struct Branch {
  std::size_t parent = 0;
  std::size_t first = 0;    ///< the index of the `#if` among the directives
  std::size_t opening = 0;  ///< that of its own directive
  bool is_dead = false;     ///< it is under `#if 0`
};

class Source {
 public:
  /// Comments, and tokens under `#if 0` or in `ignored`, which is in order, are left out.
  Source(const TranslationUnit& unit, CXFile which, const std::vector<Range>& ignored = {});
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() = default;

  [[nodiscard]] std::string_view text(Range range) const {
    return std::string_view{bytes}.substr(range.begin, range.end - range.begin);
  }
  [[nodiscard]] std::string text(Tokens tokens) const {
    return std::string(text(range_of(tokens)));
  }

  /// Each token with that text, in order: those of the code, and then those of the directives.
  [[nodiscard]] std::span<const Token* const> occurrences(std::string_view word) const;
  [[nodiscard]] std::span<const Token* const> occurrences(std::string_view word,
                                                          Tokens within) const;
  /// The first token of the code that starts at `offset` or later.
  [[nodiscard]] const Token* token_from(std::size_t offset) const;
  /// The tokens of the code that a cursor covers; none if it is in another file.
  [[nodiscard]] Tokens tokens_of(CXCursor cursor) const;
  [[nodiscard]] std::span<const Directive> directives_in(Range range) const;
  /// Whether every build that compiles `inner` compiles `outer`.
  [[nodiscard]] bool encloses(std::size_t outer, std::size_t inner) const;

  [[nodiscard]] std::size_t line_of(std::size_t offset) const;
  [[nodiscard]] std::size_t line_start(std::size_t offset) const;
  /// Where the next line starts.
  [[nodiscard]] std::size_t line_end(std::size_t offset) const;
  [[nodiscard]] bool starts_line(std::size_t offset) const;
  [[nodiscard]] std::string indent_at(std::size_t offset) const;
  /// As in "cuParamSeti on line 12".
  [[nodiscard]] std::string place_of(const Token& token) const {
    return str_format("{} on line {}", token.text, line_of(token.range.begin));
  }

  CXFile file;
  std::string bytes;
  std::string newline = "\n";
  Tokens code;
  std::vector<Directive> directives;
  std::vector<Branch> branches{{}};
  bool is_balanced = true;  ///< every bracket of the code has a partner
  /// The names that skipped text may declare, with another type, value or body.
  std::set<std::string_view, std::less<>> redeclared;

 private:
  /// A line, with those that a backslash or a comment joins to it.
  struct Line {
    std::vector<Token> tokens;
    Range range;
  };

  [[nodiscard]] std::vector<Line> lex(CXTranslationUnit unit) const;
  std::size_t branch_after(Tokens directive, std::size_t branch);
  Tokens store(Tokens tokens);

  std::vector<Token> tokens_;
  std::vector<std::size_t> line_starts_{0};
  std::unordered_map<std::string_view, std::vector<const Token*>> occurrences_;
};

}  // namespace gantry::port
