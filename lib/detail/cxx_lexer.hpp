#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

// Splits C++ text into tokens, for every reader of source, signatures and type names. What is a
// blank, and what a token means, is left to the reader.

namespace gantry::detail {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool is_alphanumeric(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

constexpr bool is_non_ascii(char c) { return static_cast<unsigned char>(c) > 127; }

/// Compilers accept `$` and UTF-8 in an identifier too.
constexpr bool is_identifier_character(char c) {
  return is_alphanumeric(c) || c == '_' || c == '$' || is_non_ascii(c);
}

bool is_identifier(std::string_view token);

bool is_among(std::string_view word, std::initializer_list<std::string_view> words);

/// The length of the comment that starts the text, or 0 if there is none. A line comment does not
/// include its line end, and a block comment that is never closed takes all the rest.
std::size_t comment_length(std::string_view text);

/// The length of the token that starts the text, which is 0 only if the text is empty.
///
/// A token is an identifier, the digits and suffix of a number, a literal, `::`, `...`, `%:`, or
/// any other single character. So `>>` is two tokens, as it is where templates end. A literal that
/// is not closed ends with its line, as the apostrophe in `#error don't` does.
std::size_t token_length(std::string_view text, bool (*is_in_word)(char));

/// The same, where words consist of what `is_identifier_character` accepts.
std::size_t token_length(std::string_view text);

}  // namespace gantry::detail
