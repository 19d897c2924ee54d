#include "signatures/tokens.hpp"

#include <algorithm>

#include "detail/format.hpp"
#include "places.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::is_digit;
using detail::is_non_ascii;

/// A kernel's name in PTX may have a `%`. What is not ASCII is most likely a stray quote or space.
bool continues_name(char c) {
  return detail::is_alphanumeric(c) || c == '_' || c == '$' || c == '%';
}

std::size_t length_of_next(std::string_view text) {
  // A character of several bytes stays whole, so that a message can show it.
  const auto wide = std::ranges::find_if_not(text, is_non_ascii) - text.begin();
  return wide != 0 ? static_cast<std::size_t>(wide) : detail::token_length(text, continues_name);
}

}  // namespace

Tokens::Tokens(std::string_view name, std::string_view text)
    : name_(name), text_(text), next_(text.substr(0, 0)) {
  take();
}

bool Tokens::at_word() const {
  return !next_.empty() && continues_name(next_[0]) && !is_digit(next_[0]);
}

std::size_t Tokens::past_blanks(std::size_t at) {
  while (at < text_.size()) {
    const std::string_view rest = text_.substr(at);
    if (rest.starts_with('#')) {
      at += std::min(rest.find('\n'), rest.size());
    } else if (const std::size_t length = detail::comment_length(rest); length != 0) {
      const bool is_closed = rest.starts_with("//") || rest.substr(2, length - 2).ends_with("*/");
      if (!is_closed) fail(at, "this comment is never closed");
      at += length;
    } else if (rest.starts_with("\xC2\xA0")) {  // the no-break space of text copied from a page
      at += 2;
    } else if (rest.starts_with("\xEF\xBB\xBF")) {  // the mark of a file that was appended
      at += 3;
    } else if (std::string_view{" \t\n\f\v"}.find(rest[0]) != std::string_view::npos) {
      at_line_start_ = at_line_start_ || rest[0] == '\n';
      ++at;
    } else {
      break;
    }
  }
  return at;
}

std::string_view Tokens::take() {
  const std::string_view token = next_;
  taken_ = offset() + token.size();
  at_line_start_ = false;
  const std::string_view rest = text_.substr(past_blanks(taken_));
  next_ = rest.substr(0, length_of_next(rest));
  return token;
}

bool Tokens::accept(std::string_view token) {
  if (next_ != token) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) fail_expected(detail::str_format("'{}'", token));
}

std::string_view Tokens::peek_second() const {
  Tokens ahead = *this;
  ahead.take();
  return ahead.peek();
}

void Tokens::skip_to_match(std::string_view open, std::string_view close) {
  for (std::size_t depth = 1; depth != 0;) {
    if (next_.empty()) expect(close);
    const std::string_view token = take();
    if (token == open) ++depth;
    if (token == close) --depth;
  }
}

void Tokens::skip_expression() {
  while (!is_among(next_, {",", ";", ")", "}", ""})) {
    const std::string_view token = take();
    if (token == "(") skip_to_match("(", ")");
    if (token == "{") skip_to_match("{", "}");
  }
}

void Tokens::skip_attributes() {
  while (true) {
    const bool is_standard = next_ == "[" && peek_second() == "[";
    if (!is_standard && !is_among(next_, {"__attribute__", "__declspec", "__launch_bounds__",
                                          "__cluster_dims__", "__block_size__", "__maxnreg__"}))
      return;
    const Tokens first = *this;
    take();
    if (!is_standard) expect("(");
    skip_to_match(is_standard ? "[" : "(", is_standard ? "]" : ")");
    for (Tokens inside = first; inside.offset() < offset();) {
      if (is_among(inside.take(), {"align", "aligned", "__aligned__", "packed", "__packed__",
                                   "mode", "vector_size", "no_unique_address"}))
        fail(first.offset(), "this attribute changes a layout; only alignas(N) may do that here");
    }
  }
}

void Tokens::fail(std::size_t offset, std::string_view reason) const {
  throw LocatedError(LineIndex{name_, text_}.place_of(offset).text(), reason);
}

void Tokens::fail_expected(std::string_view what) const {
  if (next_.empty()) fail(taken_, detail::str_format("expected {}, but the text ends", what));
  fail(offset(),
       detail::str_format("expected {}, found '{}'{}", what, detail::printable(next_.substr(0, 40)),
                          is_non_ascii(next_[0]) ? ", which is not ASCII" : ""));
}

}  // namespace gantry::program
