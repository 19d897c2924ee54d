#include "binding/code_text.hpp"

#include <algorithm>

#include "binding/macro_names.hpp"
#include "check/cxx_text.hpp"
#include "detail/cxx_lexer.hpp"
#include "detail/format.hpp"
#include "jit/evidence/candidate_names.hpp"

namespace gantry::program {

using detail::is_alphanumeric;
using detail::is_digit;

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
  return !word.empty() && !is_digit(word[0]) &&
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
  std::string name = detail::flat_name(wanted);
  if (name.empty() || is_digit(name[0])) name.insert(0, "n");
  if (!is_usable_name(name)) name += '_';

  std::string unique = name;
  if (!name.ends_with('_')) name += '_';
  while (!taken_.insert(unique).second) unique = name + std::to_string(2 + repeats_[name]++);
  return unique;
}

std::vector<std::string> Scope::claim_all(const std::vector<std::string_view>& wanted) {
  std::vector<std::string> names(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (is_usable_name(wanted[i]) && taken_.emplace(wanted[i]).second) names[i] = wanted[i];
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (names[i].empty() && !wanted[i].empty()) names[i] = claim(wanted[i]);
  }
  return names;
}

std::string with_scope(std::string_view type, const Scope& hiding, std::string_view scope) {
  std::string result;
  for (std::size_t at = 0; at < type.size();) {
    std::size_t end = at;
    while (end < type.size() && (is_alphanumeric(type[end]) || type[end] == '_')) ++end;
    const std::string word{type.substr(at, std::max<std::size_t>(end - at, 1))};
    const bool stands_alone = !result.ends_with(':') && !type.substr(end).starts_with("::");
    result += stands_alone && hiding.has(word) ? detail::str_format("::{}::{}", scope, word) : word;
    at += word.size();
  }
  return result;
}

}  // namespace gantry::program
