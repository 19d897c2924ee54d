#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace gantry::detail {

struct PtxToken {
  enum class Class : std::uint8_t { end, directive, name, number, string, punctuation };

  Class kind = Class::end;
  std::string_view text = {};

  bool operator==(std::string_view spelling) const {
    return text.size() == spelling.size() &&
           std::memcmp(text.data(), spelling.data(), spelling.size()) == 0;
  }
};

/// Splits PTX into tokens, with one of look-ahead. Faults throw `Malformed`.
class PtxLexer {
 public:
  /// `text` must lie within a NUL-terminated string, and end between tokens.
  explicit PtxLexer(std::string_view text);

  [[nodiscard]] const PtxToken& peek() const { return next_; }
  PtxToken take() {
    const PtxToken token = next_;
    scan();
    return token;
  }

  /// Takes the next token if it is this one.
  bool accept(std::string_view spelling) {
    if (next_ != spelling) return false;
    scan();
    return true;
  }

  /// With `{` next, moves past its `}` without making tokens, and returns what lies between.
  std::string_view take_block();

  /// Drops the tokens that are on the same line as `token`.
  void skip_line_of(const PtxToken& token);

  /// The line of `token`. Cheap when tokens are asked about in order.
  std::size_t line_of(const PtxToken& token);

  [[noreturn]] void fail(const PtxToken& at, std::string reason);

  /// Fails with "expected `what`, found" the next token.
  [[noreturn]] void fail_expected(std::string_view what);

 private:
  void scan();
  const char* past_blanks(const char* at);
  const char* end_of_line(const char* from) const;
  const char* past_comment(const char* start);
  const char* past_string(const char* start);

  const char* begin_;
  const char* end_;
  const char* cursor_;
  PtxToken next_;
  const char* counted_to_;
  std::size_t line_ = 1;
};

/// The value of a decimal, hexadecimal, octal or binary literal, which may end in U.
std::optional<std::uint64_t> ptx_integer(std::string_view literal);

}  // namespace gantry::detail
