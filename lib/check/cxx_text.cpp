#include "check/cxx_text.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "detail/cxx_lexer.hpp"

namespace gantry::detail {
namespace {

using Tokens = std::span<const std::string_view>;
constexpr auto npos = std::string_view::npos;

bool opens(char c) { return std::string_view{"<([{"}.find(c) != npos; }
bool closes(char c) { return std::string_view{">)]}"}.find(c) != npos; }

/// nvcc wraps names of internal linkage in namespaces of its own making.
bool is_hidden_namespace(std::string_view name) {
  return name.starts_with("_INTERNAL_") || name.starts_with("_GLOBAL__N_") || name == "__cxx11" ||
         (name.size() > 2 && name.starts_with("__") && is_digit(name[2]));
}

/// The tokens of a type's spelling, less those that do not tell one type from another.
std::vector<std::string_view> significant_tokens(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    std::size_t length = token_length(text);
    std::string_view token = text.substr(0, length);
    if (text.starts_with("(anonymous namespace)::") || text.starts_with("{anonymous}::") ||
        (is_hidden_namespace(token) && text.substr(length).starts_with("::"))) {
      length = text.find("::") + 2;
    } else if (text.starts_with("[abi:")) {
      length = std::min(text.find(']'), text.size() - 1) + 1;
    } else if (!is_among(token, {" ", "\t", "struct", "class", "union", "enum", "volatile",
                                 "restrict", "__restrict", "__restrict__"})) {
      if (is_digit(token[0])) {
        token = token.substr(0, token.find_last_not_of("uUlL") + 1);
      }
      const bool global =
          token == "::" && (tokens.empty() || is_among(tokens.back(), {"<", ",", "("}));
      if (!global) tokens.push_back(token);
    }
    text.remove_prefix(length);
  }
  return tokens;
}

bool is_builtin_word(std::string_view word) {
  return is_among(word,
                  {"signed", "unsigned", "short", "long", "int", "char", "double", "__int128"});
}

std::string builtin_name(const std::vector<std::string_view>& words) {
  const auto count = [&](std::string_view word) { return std::ranges::count(words, word); };
  if (count("double") != 0) return count("long") != 0 ? "long double" : "double";
  const std::string sign = count("unsigned") != 0 ? "unsigned " : "";
  if (count("char") != 0) return count("signed") != 0 ? "signed char" : sign + "char";
  if (count("__int128") != 0) return sign + "__int128";
  if (count("short") != 0) return sign + "short";
  if (count("long") != 0) return sign + (count("long") > 1 ? "long long" : "long");
  return sign + "int";
}

std::string_view resolve_alias(std::string_view name) {
  constexpr bool lp64 = sizeof(long) == 8;
  static constexpr std::pair<std::string_view, std::string_view> aliases[] = {
      {"int8_t", "signed char"},
      {"uint8_t", "unsigned char"},
      {"int16_t", "short"},
      {"uint16_t", "unsigned short"},
      {"int32_t", "int"},
      {"uint32_t", "unsigned int"},
      {"int64_t", lp64 ? "long" : "long long"},
      {"uint64_t", lp64 ? "unsigned long" : "unsigned long long"},
      {"__nv_bool", "bool"},
      {"__int128_t", "__int128"},
      {"__uint128_t", "unsigned __int128"},
      {"size_t", lp64 ? "unsigned long" : "unsigned long long"}};
  std::string_view bare = name.starts_with("cuda::std::") ? name.substr(6) : name;
  if (bare.starts_with("std::")) bare.remove_prefix(5);
  for (const auto& [alias, type] : aliases) {
    if (alias == bare) return type;
  }
  return name;
}

/// One item of a list, while its tokens arrive.
struct Item {
  bool is_const = false;
  std::vector<std::string_view> builtin = {};
  std::string base = {};
  std::string declarator = {};
  std::size_t suffix = npos;  ///< where in `base` parameters or extents begin

  std::string& tail() { return declarator.empty() ? base : declarator; }

  void open_bracket(std::string_view bracket) {
    if (suffix == npos && declarator.empty() && bracket != "<") suffix = base.size();
    tail() += bracket;
  }

  void add(std::string_view token) {
    if (token == "*" || token == "&" || !declarator.empty()) {
      declarator += (is_identifier_character(token[0]) ? " " : "") + std::string(token);
    } else if (token == "const") {
      is_const = true;
    } else if (is_builtin_word(token)) {
      builtin.push_back(token);
    } else {
      if (!base.empty() && is_identifier_character(base.back()) &&
          is_identifier_character(token[0]))
        base += ' ';
      base += token;
    }
  }

  [[nodiscard]] std::string finish() const {
    const std::size_t end = std::min(suffix, base.size());
    const std::string_view name = std::string_view{base}.substr(0, end);
    std::string all = (is_const ? "const " : "") + (builtin.empty() ? "" : builtin_name(builtin));
    all += resolve_alias(name);
    const std::string_view rest = std::string_view{base}.substr(end);
    if (!all.empty() && (rest.starts_with("(*") || rest.starts_with("(&"))) all += ' ';
    return all + std::string(rest) + declarator;
  }
};

void classify(SpelledType& type) {
  using enum Kind;
  constexpr auto by_sign = [](bool is_signed) {
    return is_signed ? signed_integer : unsigned_integer;
  };
  static constexpr struct {
    std::string_view name;
    Kind kind;
    std::size_t size;
  } builtins[] = {{"void", nothing, 0},
                  {"bool", boolean, 1},
                  {"char", by_sign(std::numeric_limits<char>::is_signed), 1},
                  {"signed char", signed_integer, 1},
                  {"short", signed_integer, 2},
                  {"int", signed_integer, 4},
                  {"long", signed_integer, 0},
                  {"long long", signed_integer, 8},
                  {"__int128", signed_integer, 16},
                  {"wchar_t", by_sign(std::numeric_limits<wchar_t>::is_signed), sizeof(wchar_t)},
                  {"char8_t", unsigned_integer, 1},
                  {"char16_t", unsigned_integer, 2},
                  {"char32_t", unsigned_integer, 4},
                  {"float", floating, 4},
                  {"double", floating, 8}};
  const bool is_unsigned = type.base.starts_with("unsigned ");
  for (const auto& builtin : builtins) {
    if (std::string_view{type.base}.substr(is_unsigned ? 9 : 0) != builtin.name) continue;
    type.kind = is_unsigned ? unsigned_integer : builtin.kind;
    type.size = builtin.size;
  }
}

/// The demangler puts a space between closing brackets, so these pairs are always operators.
std::string_view operator_word(std::string_view pair) {
  if (pair == ">=") return " ge ";
  if (pair == "<=") return " le ";
  if (pair == "<<") return " shl ";
  return pair == ">>" ? " shr " : "";
}

/// A value of a small built-in type is demangled as `(char)65`, and written as `65` or `'A'`.
std::string plain_value(std::string item) {
  if (item.size() == 3 && item.front() == '\'' && item.back() == '\'') {
    return std::to_string(int{item[1]});
  }
  const std::size_t close = item.find(')');
  if (!item.starts_with('(') || close == npos || close + 1 == item.size()) return item;
  SpelledType cast;
  cast.base = item.substr(1, close - 1);
  classify(cast);
  return cast.kind == Kind::opaque ? item : item.substr(close + 1);
}

}  // namespace

std::string canonical(std::string_view spelling) {
  std::vector<Item> open(1);  // the item in progress at each depth of brackets
  for (const std::string_view token : significant_tokens(spelling)) {
    if (opens(token[0])) {
      open.back().open_bracket(token);
      open.emplace_back();
    } else if (open.size() > 1 && (token == "," || closes(token[0]))) {
      const std::string item = plain_value(open.back().finish());
      open.pop_back();
      open.back().tail() += item + (token == "," ? ", " : std::string(token));
      if (token == ",") open.emplace_back();
    } else {
      open.back().add(token);
    }
  }
  std::string result;
  for (const Item& item : open) result += item.finish();
  return result;
}

std::string without_angle_operators(std::string demangled) {
  std::string plain;
  std::string open;
  for (std::size_t i = 0; i < demangled.size(); ++i) {
    const char c = demangled[i];
    const bool is_angle = c == '<' || c == '>';
    if (is_angle && (plain.ends_with("operator") || plain.ends_with('-'))) return demangled;
    // The demangler puts a `>` comparison, and the operands of a `<`, in parentheses.
    if (const auto word = operator_word(std::string_view{demangled}.substr(i, 2)); !word.empty()) {
      plain += word;
      ++i;
    } else if (c == '<' && plain.ends_with(')')) {
      plain += " lt ";
    } else if (c == '>' && !open.ends_with('<')) {
      plain += " gt ";
    } else {
      if (opens(c)) open += c;
      if (closes(c) && !open.empty()) open.pop_back();
      plain += c;
    }
  }
  return plain;
}

std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items;
  if (list.empty()) return items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    depth += int{opens(list[i])} - int{closes(list[i])};
    if (list[i] != ',' || depth != 0) continue;
    items.push_back(list.substr(start, i - start));
    start = i + 1;
  }
  items.push_back(list.substr(start));
  for (std::string_view& item : items) {
    item.remove_prefix(std::min(item.find_first_not_of(' '), item.size()));
  }
  return items;
}

std::size_t opening_bracket(std::string_view text) {
  if (text.empty() || (text.back() != ')' && text.back() != '>')) return npos;
  const char opener = text.back() == ')' ? '(' : '<';
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    depth += int{text[i] == text.back()} - int{text[i] == opener};
    if (depth == 0) return i;
  }
  return npos;
}

std::string_view without_template_arguments(std::string_view name) {
  return name.ends_with('>') ? name.substr(0, opening_bracket(name)) : name;
}

std::vector<std::string_view> template_arguments(std::string_view name) {
  const std::string_view list = name.substr(without_template_arguments(name).size());
  return split_list(list.empty() ? list : list.substr(1, list.size() - 2));
}

std::string_view unqualified(std::string_view name) {
  name = without_template_arguments(name);
  const std::size_t scope = name.rfind("::");
  return scope == npos ? name : name.substr(scope + 2);
}

bool may_be_alias(std::string_view type, std::string_view owner) {
  if (!owner.ends_with('>') || type.find("::") == npos) return false;
  return type.find(">::") != npos ||
         std::ranges::any_of(template_arguments(owner), [&](std::string_view argument) {
           if (argument.starts_with("const ")) argument.remove_prefix(6);
           return type.starts_with(argument) && type.substr(argument.size()).starts_with("::");
         });
}

SpelledType parse_type(std::string_view spelling, std::string_view owner) {
  SpelledType type;
  type.spelling = canonical(spelling);
  std::string_view rest = type.spelling;
  const auto take_const = [&] {
    const bool found = rest.ends_with(" const");
    if (found) rest.remove_suffix(6);
    return found;
  };
  take_const();
  while (rest.ends_with('*') || rest.ends_with('&')) {
    rest.remove_suffix(rest.ends_with("&&") ? 2 : 1);
    type.pointers.push_back(take_const());
  }
  if (rest.starts_with("const ")) {
    rest.remove_prefix(6);
    if (!type.pointers.empty()) type.pointers.back() = true;
  }
  if (without_template_arguments(rest) == device_ptr_template &&
      template_arguments(rest).size() == 1) {
    SpelledType pointer = parse_type(std::string(template_arguments(rest).at(0)) + "*", owner);
    pointer.pointers.insert(pointer.pointers.begin(), type.pointers.begin(), type.pointers.end());
    pointer.spelling = type.spelling;
    return pointer;
  }
  type.base = rest;
  classify(type);
  const std::string_view outer = without_template_arguments(rest);
  type.is_known = !may_be_alias(outer, owner) && outer.find_first_of("(*[") == npos;
  // A pointer to an array or to a function has its star in the middle.
  const bool has_suffix = rest.ends_with(']') || rest.ends_with(')') || rest.ends_with(")noexcept");
  type.is_wrapped = has_suffix && !rest.starts_with("decltype") &&
                    (rest.find("(*") != npos || rest.find("(&") != npos);
  if (type.is_wrapped) type.pointers.push_back(false);
  return type;
}

std::string flat_name(std::string_view name) {
  std::string flat;
  for (const char c : name) {
    if (flat.size() >= longest_flat_name) break;
    if (is_alphanumeric(c)) {
      flat += c;
    } else if (!flat.empty()) {
      if (!flat.ends_with('_')) flat += '_';
      if (c == '*') flat += "ptr_";
    }
  }
  if (flat.ends_with('_') && !name.ends_with('_')) flat.pop_back();
  return flat;
}

}  // namespace gantry::detail
