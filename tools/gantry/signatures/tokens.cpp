#include "signatures/tokens.hpp"

#include <algorithm>

#include "detail/format.hpp"
#include "places.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool continues_name(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%';
}
bool is_wide(char c) { return static_cast<unsigned char>(c) > 127; }

/// Of the string or character literal that starts the text; 0 if none ends on its line.
std::size_t literal_length(std::string_view text) {
  constexpr std::size_t longest = 4096;
  if (!text.starts_with('"') && !text.starts_with('\'')) return 0;
  for (std::size_t at = 1; at < std::min(text.size(), longest) && text[at] != '\n'; ++at) {
    if (text[at] == text[0]) return at + 1;
    if (text[at] == '\\') ++at;
  }
  return 0;
}

}  // namespace

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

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
    if (rest.starts_with("//") || rest.starts_with('#')) {
      at += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      if (rest.find("*/", 2) == std::string_view::npos) fail(at, "this comment is never closed");
      at += rest.find("*/", 2) + 2;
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
  const auto run_of = [&](auto belongs) {
    return static_cast<std::size_t>(std::ranges::find_if_not(rest, belongs) - rest.begin());
  };
  const std::size_t least = rest.starts_with("...") ? 3 : rest.starts_with("::") ? 2 : 1;
  next_ = rest.substr(
      0, std::max({least, run_of(continues_name), run_of(is_wide), literal_length(rest)}));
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
                          is_wide(next_[0]) ? ", which is not ASCII" : ""));
}

}  // namespace gantry::program
