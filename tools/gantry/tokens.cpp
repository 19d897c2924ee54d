#include "tokens.hpp"

#include <algorithm>

#include "detail/format.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool continues_name(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%';
}
bool is_wide(char c) { return static_cast<unsigned char>(c) > 127; }

}  // namespace

std::string place_in(std::string_view name, std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return detail::text("{}:{}:{}", name, std::ranges::count(before, '\n') + 1,
                      before.size() - before.rfind('\n'));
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
  const std::size_t least = rest.starts_with("::") ? 2 : 1;
  const std::size_t run = run_of(continues_name) + run_of(is_wide);
  next_ = rest.substr(0, std::max(least, run));
  return token;
}

bool Tokens::accept(std::string_view token) {
  if (next_ != token) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) fail_expected(detail::text("'{}'", token));
}

void Tokens::fail(std::size_t offset, std::string_view reason) const {
  throw PlacedError(place_in(name_, text_, offset), reason);
}

void Tokens::fail_expected(std::string_view what) const {
  if (next_.empty()) fail(taken_, detail::text("expected {}, but the text ends", what));
  fail(offset(),
       detail::text("expected {}, found '{}'{}", what, detail::printable(next_.substr(0, 40)),
                    is_wide(next_[0]) ? ", which is not ASCII" : ""));
}

}  // namespace gantry::program
