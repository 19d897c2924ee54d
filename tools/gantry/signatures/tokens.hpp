#pragma once

#include <string>
#include <string_view>

#include "detail/cxx_lexer.hpp"

namespace gantry::program {

using detail::is_among;

/// The tokens of C++ declarations, one at a time. Comments, and lines from a `#` on, are skipped.
/// A copy is cheap, and serves to look ahead.
class Tokens {
 public:
  Tokens(std::string_view name, std::string_view text);

  /// Empty at the end.
  [[nodiscard]] std::string_view peek() const { return next_; }
  [[nodiscard]] std::size_t offset() const {
    return static_cast<std::size_t>(next_.data() - text_.data());
  }
  [[nodiscard]] bool at_word() const;
  /// Whether a line ends between the last token and the next.
  [[nodiscard]] bool at_line_start() const { return at_line_start_; }

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// The token after the next.
  [[nodiscard]] std::string_view peek_second() const;
  /// Takes everything up to and with the `close` that matches an `open` that has been taken.
  void skip_to_match(std::string_view open, std::string_view close);
  /// Takes everything before a comma, a semicolon or a closing bracket that no bracket encloses.
  void skip_expression();
  /// Takes attributes that leave types alone, such as `[[nodiscard]]` and `__launch_bounds__(64)`.
  void skip_attributes();
  /// The text from `start` to the end of the last token.
  [[nodiscard]] std::string_view since(std::size_t start) const {
    return text_.substr(start, taken_ - start);
  }

  [[noreturn]] void fail(std::size_t offset, std::string_view reason) const;
  [[noreturn]] void fail_expected(std::string_view what) const;

 private:
  std::size_t past_blanks(std::size_t at);

  std::string_view name_;
  std::string_view text_;
  std::string_view next_;
  std::size_t taken_ = 0;
  bool at_line_start_ = true;
};

}  // namespace gantry::program
