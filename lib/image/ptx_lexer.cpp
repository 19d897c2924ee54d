#include "image/ptx_lexer.hpp"

#include <array>
#include <charconv>
#include <cstring>

#include "detail/cxx_lexer.hpp"
#include "detail/format.hpp"
#include "image/malformed.hpp"

namespace gantry::detail {
namespace {

constexpr auto word_characters = [] {
  std::array<bool, 256> table{};
  for (std::size_t i = 0; i < 128; ++i) {
    const char c = static_cast<char>(i);
    table[i] = is_alphanumeric(c) || c == '_' || c == '$';
  }
  return table;
}();

bool is_word(char c) { return word_characters[static_cast<unsigned char>(c)]; }

const char* past_word(const char* at) {
  while (is_word(*at)) ++at;
  return at;
}

/// Counts by blocks of a fixed size, which compilers turn into vector code at -O2.
std::size_t count_lines(const char* from, const char* to) {
  constexpr std::ptrdiff_t block = 64;
  std::size_t count = 0;
  for (; to - from >= block; from += block) {
    unsigned char in_block = 0;
    for (std::ptrdiff_t i = 0; i < block; ++i) {
      in_block = static_cast<unsigned char>(in_block + (from[i] == '\n' ? 1 : 0));
    }
    count += in_block;
  }
  for (; from < to; ++from) count += *from == '\n' ? 1 : 0;
  return count;
}

}  // namespace

PtxLexer::PtxLexer(std::string_view text)
    : begin_(text.data()), end_(begin_ + text.size()), cursor_(begin_), counted_to_(begin_) {
  scan();
}

const char* PtxLexer::end_of_line(const char* from) const {
  const void* found = std::memchr(from, '\n', static_cast<std::size_t>(end_ - from));
  return found != nullptr ? static_cast<const char*>(found) : end_;
}

const char* PtxLexer::past_comment(const char* start) {
  if (start[1] == '/') return end_of_line(start);
  const std::size_t close = std::string_view(start + 2, end_).find("*/");
  if (close == std::string_view::npos) fail({.text = {start, 2}}, "this comment is never closed");
  return start + close + 4;
}

// PTX strings have no escapes.
const char* PtxLexer::past_string(const char* start) {
  const char* close = start + 1 + std::strcspn(start + 1, "\"\n");
  if (close >= end_ || *close != '"') fail({.text = {start, 1}}, "this string is never closed");
  return close + 1;
}

inline const char* PtxLexer::past_blanks(const char* at) {
  while (at < end_) {
    const char c = *at;
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      ++at;
    } else if (c == '/' && (at[1] == '/' || at[1] == '*')) {
      at = past_comment(at);
    } else if (c == '#' || (c == '@' && at[1] == '@')) {
      at = end_of_line(at);  // a preprocessor's line marker, or an @@DWARF line
    } else {
      break;
    }
  }
  return at;
}

void PtxLexer::scan() {
  using enum PtxToken::Class;
  const char* start = cursor_ = past_blanks(cursor_);
  PtxToken::Class kind = punctuation;
  if (start >= end_) {
    kind = end;
  } else if (*start == '.' && is_word(start[1])) {
    kind = directive;
    cursor_ = past_word(start + 1);
    while (cursor_[0] == ':' && cursor_[1] == ':') cursor_ = past_word(cursor_ + 2);
  } else if (is_digit(*start)) {
    kind = number;
    cursor_ = past_word(start);
    if (*cursor_ == '.' && is_digit(cursor_[1])) cursor_ = past_word(cursor_ + 1);
  } else if (is_word(*start) || (*start == '%' && is_word(start[1]))) {
    kind = name;
    cursor_ = past_word(start + 1);
    if (const auto length = static_cast<std::size_t>(cursor_ - start); length > longest_name) {
      fail({.text = {start, 1}}, name_too_long(length));
    }
  } else if (*start == '"') {
    kind = string;
    cursor_ = past_string(start);
  } else if (const auto byte = static_cast<unsigned char>(*start); byte < ' ' || byte > '~') {
    fail({.text = {start, 1}},
         str_format(
             "byte {:#04x} is no printable ASCII, which is all that PTX allows outside comments",
             byte));
  } else {
    ++cursor_;
  }
  next_ = {kind, {start, cursor_}};
}

std::string_view PtxLexer::take_block() {
  const char* at = cursor_;
  for (std::size_t depth = 1; depth > 0;) {
    at += std::strcspn(at, "{}/\"");
    if (at >= end_) fail(next_, "this '{' is never closed; is the file cut short?");
    if (*at == '"') {
      at = past_string(at);
    } else if (*at == '/') {
      at = at[1] == '/' || at[1] == '*' ? past_comment(at) : at + 1;
    } else {
      depth = *at++ == '{' ? depth + 1 : depth - 1;
    }
  }
  const std::string_view inside{cursor_, at - 1};
  cursor_ = at;
  scan();
  return inside;
}

void PtxLexer::skip_line_of(const PtxToken& token) {
  // A line may be the whole file, so look only between neighbouring tokens.
  for (const char* after = token.text.data() + token.text.size();
       next_.kind != PtxToken::Class::end && next_.kind != PtxToken::Class::directive &&
       std::string_view(after, next_.text.data()).find('\n') == std::string_view::npos;
       scan()) {
    after = cursor_;
  }
}

std::size_t PtxLexer::line_of(const PtxToken& token) {
  if (token.text.data() < counted_to_) {
    counted_to_ = begin_;
    line_ = 1;
  }
  line_ += count_lines(counted_to_, token.text.data());
  counted_to_ = token.text.data();
  return line_;
}

void PtxLexer::fail(const PtxToken& at, std::string reason) {
  const std::string_view before{begin_, at.text.data()};
  throw Malformed{std::move(reason), line_of(at), before.size() - before.rfind('\n')};
}

void PtxLexer::fail_expected(std::string_view what) {
  if (next_.kind == PtxToken::Class::end) {
    fail(next_, str_format("expected {}, but the file ends; is it cut short?", what));
  }
  fail(next_, str_format("expected {}, found '{}'", what, next_.text.substr(0, 40)));
}

std::optional<std::uint64_t> ptx_integer(std::string_view literal) {
  if (literal.ends_with('U')) literal.remove_suffix(1);
  int base = 10;
  if (literal.size() > 1 && literal[0] == '0') {
    const char mark = literal[1];
    base = 8;
    if (mark == 'x' || mark == 'X') base = 16;
    if (mark == 'b' || mark == 'B') base = 2;
    literal.remove_prefix(base == 8 ? 1 : 2);
  }
  std::uint64_t value = 0;
  const char* end = literal.data() + literal.size();
  const auto [rest, error] = std::from_chars(literal.data(), end, value, base);
  if (error != std::errc{} || rest != end) return std::nullopt;
  return value;
}

}  // namespace gantry::detail
