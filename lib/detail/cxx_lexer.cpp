#include "detail/cxx_lexer.hpp"

#include <algorithm>
#include <string>

namespace gantry::detail {
namespace {

/// The position after the first `mark` at or after `from`, or the end of the text.
std::size_t position_after(std::string_view text, std::string_view mark, std::size_t from) {
  const std::size_t found = text.find(mark, from);
  return found == std::string_view::npos ? text.size() : found + mark.size();
}

std::size_t quoted_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '\n') {
    if (text[at] == text[0]) return at + 1;
    at += text[at] == '\\' ? 2 : 1;
  }
  return std::min(at, text.size());
}

/// The text starts at the quote that follows a prefix such as `R`. Returns 0 if it is malformed.
std::size_t raw_string_length(std::string_view text) {
  constexpr std::size_t longest_delimiter = 16;
  const std::size_t delimiter = text.substr(1, longest_delimiter + 1).find('(');
  if (delimiter == std::string_view::npos) return 0;
  return position_after(text, ")" + std::string(text.substr(1, delimiter)) + "\"", 1);
}

template <class IsInWord>
std::size_t length_of_token(std::string_view text, IsInWord is_in_word) {
  if (text.empty()) return 0;
  if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
  if (!is_in_word(text[0])) {
    if (text.starts_with("...")) return 3;
    return text.starts_with("::") || text.starts_with("%:") ? 2 : 1;
  }
  // In a number, an apostrophe separates digits.
  const bool is_number = is_digit(text[0]);
  std::size_t end = 1;
  while (end < text.size() && (is_in_word(text[end]) || (is_number && text[end] == '\''))) ++end;

  const std::string_view rest = text.substr(end);
  if (rest.starts_with('"') && is_among(text.substr(0, end), {"R", "LR", "uR", "UR", "u8R"}))
    return end + raw_string_length(rest);
  return end;
}

}  // namespace

bool is_identifier(std::string_view token) {
  return !token.empty() && !is_digit(token[0]) &&
         std::ranges::all_of(token, is_identifier_character);
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::size_t comment_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return position_after(text, "*/", 2);
  return 0;
}

std::size_t token_length(std::string_view text, bool (*is_in_word)(char)) {
  return length_of_token(text, is_in_word);
}

// The lambda lets the test be inlined, which matters over the megabytes of a library's headers.
std::size_t token_length(std::string_view text) {
  return length_of_token(text, [](char c) { return is_identifier_character(c); });
}

}  // namespace gantry::detail
