#include "code_text.hpp"

#include <algorithm>

#include "detail/format.hpp"
#include "jit/guess.hpp"

namespace gantry::program {
namespace {

bool is_numeral(char c) { return c >= '0' && c <= '9'; }
bool is_alphanumeric(char c) {
  return is_numeral(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_common_macro(std::string_view word) {
  constexpr std::string_view macros[] = {
      "EOF",   "NULL", "BUFSIZ", "NAN",      "INFINITY", "EDOM",  "ERANGE", "NDEBUG", "assert",
      "errno", "i386", "linux",  "offsetof", "stderr",   "stdin", "stdout", "unix"};
  constexpr std::string_view prefixes[] = {"CU_",  "CUDA_", "GANTRY_", "BOOST_", "M_",
                                           "FLT_", "DBL_",  "INT",     "UINT"};
  return std::ranges::count(macros, word) != 0 || word.ends_with("_MAX") ||
         word.ends_with("_MIN") || std::ranges::any_of(prefixes, [&](std::string_view prefix) {
           return word.starts_with(prefix) && !word.ends_with('_');
         });
}

}  // namespace

std::string string_literal(std::string_view bytes) {
  std::string literal = "\"";
  for (const char c : bytes) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?') {
      literal += c;
    } else {
      const unsigned code = static_cast<unsigned char>(c);
      literal +=
          {'\\', static_cast<char>('0' + (code >> 6U)),
           static_cast<char>('0' + ((code >> 3U) & 7U)), static_cast<char>('0' + (code & 7U))};
    }
  }
  return literal += '"';
}

std::string comment_text(std::string_view bytes) {
  // A backslash at its end, however spelled, would swallow the next line.
  std::string shown = detail::printable(bytes.substr(0, 1000));
  std::ranges::replace_if(shown, [](char c) { return c == '\\' || c == '?'; }, '_');
  return shown;
}

bool is_usable_name(std::string_view word) {
  return !word.empty() && !is_numeral(word[0]) &&
         std::ranges::all_of(word, [](char c) { return is_alphanumeric(c) || c == '_'; }) &&
         !detail::is_keyword(word) && !is_common_macro(word);
}

bool is_plain_type_name(std::string_view name) {
  int depth = 0;
  const bool is_plain = std::ranges::all_of(name, [&](char c) {
    depth += int{c == '<'} - int{c == '>'};
    return depth >= 0 &&
           (is_alphanumeric(c) || c == '_' || c == ':' || c == '<' || c == '>' ||
            (depth > 0 && std::string_view{", *-"}.find(c) != std::string_view::npos));
  });
  return is_plain && depth == 0 && !name.empty() && (is_alphanumeric(name[0]) || name[0] == '_');
}

std::string Scope::claim(std::string_view wanted) {
  constexpr std::size_t longest = 120;
  std::string name;
  for (const char c : wanted) {
    if (name.size() >= longest) break;
    if (is_alphanumeric(c)) {
      name += c;
    } else if (!name.empty()) {
      if (!name.ends_with('_')) name += '_';
      if (c == '*') name += "ptr_";
    }
  }
  if (name.ends_with('_') && !wanted.ends_with('_')) name.pop_back();
  if (name.empty() || is_numeral(name[0])) name.insert(0, "n");
  if (!is_usable_name(name)) name += '_';

  std::string unique = name;
  if (!name.ends_with('_')) name += '_';
  for (std::size_t number = 2; !taken_.insert(unique).second; ++number)
    unique = name + std::to_string(number);
  return unique;
}

}  // namespace gantry::program
