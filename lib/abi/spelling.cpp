#include "abi/spelling.hpp"

#include <utility>

#include <gantry/abi/reflect.hpp>

#include "detail/cxx_lexer.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

constexpr auto npos = std::string_view::npos;

/// Replaces `from` wherever it is not part of a longer name.
std::string replace_words(std::string_view name, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t done = 0;
  for (auto at = name.find(from); at != npos; at = name.find(from, at + from.size())) {
    const std::size_t end = at + from.size();
    const bool starts_inside = is_identifier_character(from.front()) && at != 0 &&
                               (is_identifier_character(name[at - 1]) || name[at - 1] == ':');
    const bool ends_inside = is_identifier_character(from.back()) && end != name.size() &&
                             is_identifier_character(name[end]);
    if (starts_inside || ends_inside) continue;
    result.append(name.substr(done, at - done)).append(to);
    done = end;
  }
  return result.append(name.substr(done));
}

/// GCC puts the enclosing function or lambda before a local type.
std::string_view without_enclosing_function(std::string_view name) {
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    depth += int{name[i] == '(' || name[i] == '<'} - int{name[i] == ')' || name[i] == '>'};
    const bool ends_call = name[i] == ')' || name.substr(0, i + 1).ends_with(")>");
    if (depth == 0 && ends_call && name.substr(i + 1).starts_with("::")) start = i + 3;
  }
  return name.substr(start);
}

/// MSVC writes `struct Box<enum Mode>`. Other compilers have these words only for unnamed types.
std::string without_class_keys(std::string_view name) {
  std::string plain(name);
  if (is_unnamed(name) || plain.find('{') != npos) return plain;
  for (const std::string_view key : {"struct ", "class ", "union ", "enum "}) {
    if (plain.find(key) != npos) plain = replace_words(plain, key, "");
  }
  return plain;
}

std::string tidy_name(std::string_view name) {
  static constexpr std::pair<std::string_view, std::string_view> rewrites[] = {
      {"long long unsigned int", "unsigned long long"},
      {"long unsigned int", "unsigned long"},
      {"short unsigned int", "unsigned short"},
      {"__int128 unsigned", "unsigned __int128"},
      {"__int128_t", "__int128"},
      {"__uint128_t", "unsigned __int128"},
      {"**128-BIT SIGNED INTEGER**", "__int128"},
      {"**128-BIT UNSIGNED INTEGER**", "unsigned __int128"},
      {"__nv_bool", "bool"},
      {"long int", "long"},
      {"short int", "short"},
      {"{anonymous}::", ""},
      {"(anonymous namespace)::", ""},
      // These are MSVC's.
      {"`anonymous namespace'::", ""},
      {"`anonymous-namespace'::", ""},
      {"__int64", "long long"},
      {"__cdecl ", ""},
      {"__cdecl", ""},
      {"gantry::", ""}};
  std::string tidy = without_class_keys(name);
  for (const auto& [from, to] : rewrites) {
    if (tidy.find(from) != npos) tidy = replace_words(tidy, from, to);
  }
  return std::string(without_enclosing_function(tidy));
}

/// Where a declared name would stand in a function or array type: before the `(int)` of
/// `float (*(int))[4]`. For any other type it is npos.
std::size_t declarator_position(std::string_view type) {
  if (!type.ends_with(')') && !type.ends_with(']') && !type.ends_with("noexcept")) return npos;
  int depth = 0;
  for (std::size_t i = 1; i + 1 < type.size(); ++i) {
    depth += int{type[i] == '<'} - int{type[i] == '>'};
    if (depth != 0 || (type[i] != '(' && type[i] != '[')) continue;
    // These brackets are part of a name, as in clang's `ns::(unnamed struct at a.cpp:1:1)`.
    if (type[i - 1] == ':' || type.substr(0, i).ends_with("decltype")) return npos;
    if (type[i] == '[' || (type[i + 1] != '*' && type[i + 1] != '&')) return i;
  }
  return npos;
}

/// A type's spelling, before and after the name that it would declare.
struct Halves {
  std::string left;
  std::string right;
};

Halves halves_of(const Type& type) {
  if (!type.name.empty()) {
    const std::string name = tidy_name(type.name);
    const std::size_t middle = declarator_position(name);
    if (middle == npos) return {name, ""};
    return {name.substr(0, name.find_last_not_of(' ', middle - 1) + 1), name.substr(middle)};
  }
  auto [left, right] = halves_of(*type.element);
  if (type.kind == Kind::array)
    return {left, str_format("[{}]{}", type.size / type.element->size, right)};
  if (points_to_const(type)) left = left.ends_with('*') ? left + " const" : "const " + left;
  if (right.empty() || right.starts_with(')')) return {left + "*", right};
  return {left + (left.ends_with("(*") ? "(*" : " (*"), ")" + right};
}

}  // namespace

bool is_function(const Type& type) {
  return type.kind == Kind::opaque && type.size == 0 && !type.name.empty() &&
         halves_of(type).right.starts_with('(');
}

std::string spelling(const Type& type) {
  if (!type.name.empty()) return tidy_name(type.name);
  const auto [left, right] = halves_of(type);
  return left + right;
}

std::string field_label(const Type& record, std::size_t index) {
  const std::string_view name = record.fields[index].name;
  return name.empty() ? str_format("#{}", index) : std::string(name);
}

std::string_view spelling(Abi abi) {
  switch (abi) {
    case Abi::lp64: return "lp64";
    case Abi::llp64: return "llp64";
    case Abi::ilp32: return "ilp32";
    case Abi::ilp32_sysv: return "ilp32_sysv";
  }
  return "an unknown ABI";
}

}  // namespace gantry::detail
