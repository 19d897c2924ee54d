#include "check/symbols/names.hpp"

#include <algorithm>
#include <charconv>

#include "check/symbols/mangling.hpp"
#include "check/symbols/numba.hpp"
#include "check/symbols/symbol_index.hpp"
#include "detail/format.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

constexpr std::size_t longest_spelling = 65536;

/// Drops the return type, which the names of function templates carry.
std::string_view without_return_type(std::string_view head) {
  int depth = 0;
  for (std::size_t i = head.size(); i-- > 0;) {
    depth += int{head[i] == '>' || head[i] == ')'} - int{head[i] == '<' || head[i] == '('};
    if (head[i] == ' ' && depth == 0) return head.substr(i + 1);
  }
  return head;
}

SourceName parse_declaration(std::string_view declaration, bool is_demangled) {
  const std::size_t open = opening_bracket(declaration);
  if (!declaration.ends_with(')') || open == std::string_view::npos) {
    return {canonical(declaration), std::nullopt};
  }
  const std::string_view head = declaration.substr(0, open);
  const auto items = split_list(declaration.substr(open + 1, declaration.size() - open - 2));
  if (is_demangled && is_numba_name(head))
    return {.name = canonical(head), .parameters = numba_parameters(items), .is_numba = true};
  SourceName source{canonical(is_demangled ? without_return_type(head) : head),
                    std::vector<SpelledType>{}};
  for (const auto item : items) {
    if (item != "void") source.parameters->push_back(parse_type(item, source.name));
  }
  return source;
}

/// With separate compilation, nvcc puts `__nv_static_N_`, a file's id of N characters and `_`
/// before the name of a static symbol.
std::string_view without_file_id(std::string_view symbol) {
  constexpr std::string_view prefix = "__nv_static_";
  if (!symbol.starts_with(prefix)) return symbol;
  std::uint16_t length = 0;
  const char* id =
      std::from_chars(symbol.data() + prefix.size(), symbol.data() + symbol.size(), length).ptr;
  const std::size_t start = static_cast<std::size_t>(id - symbol.data()) + length + 2;
  return length != 0 && start < symbol.size() ? symbol.substr(start) : symbol;
}

/// Where the back-references (`S3_`) of a mangled name have their digits.
std::vector<std::pair<std::size_t, std::size_t>> back_references(std::string_view symbol) {
  const auto is_digit = [](char c) { return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z'); };
  std::vector<std::pair<std::size_t, std::size_t>> found;
  for (std::size_t end = 0; (end = symbol.find('_', end + 1)) != std::string_view::npos;) {
    std::size_t start = end;
    while (start > 0 && is_digit(symbol[start - 1]) && (start == end || symbol[start - 1] != 'S'))
      --start;
    if (start != end && start > 0 && symbol[start - 1] == 'S')
      found.emplace_back(start, end - start);
  }
  return found;
}

/// Each back-reference can double the result, so that a short name may spell gigabytes. They are
/// therefore let in a few at a time, while the rest point at the name's start.
std::optional<std::string> demangle_by_runtime(std::string_view symbol) {
  constexpr std::size_t largest_trial = std::size_t{1} << 24U;
  const auto references = back_references(symbol);
  std::string trial{symbol};
  for (const auto& [start, length] : references) trial.replace(start, length, length, '0');
  std::size_t size = symbol.size();
  for (auto next = references.begin();;) {
    for (; next != references.end() && size < largest_trial; ++next, size *= 2) {
      trial.replace(next->first, next->second, symbol.substr(next->first, next->second));
    }
    auto spelling = os::demangle(trial);
    if (!spelling || spelling->size() > longest_spelling) return std::nullopt;
    if (next == references.end()) return spelling;
    size = spelling->size() + symbol.size();
  }
}

std::optional<std::string> demangle_within_limit(std::string_view symbol) {
  constexpr std::size_t longest_for_runtime = 1024;
  constexpr std::size_t growth = 256;
  constexpr std::size_t longest_of_all = std::size_t{1} << 22U;
  if (!symbol.starts_with("_Z")) return std::nullopt;
  if (symbol.size() <= longest_for_runtime) {
    if (auto spelling = demangle_by_runtime(symbol)) return spelling;
  }
  return demangle_long(symbol,
                       std::clamp(growth * symbol.size(), longest_spelling, longest_of_all));
}

}  // namespace

std::string SourceName::declaration() const {
  if (!parameters) return name;
  std::vector<std::string> types;
  for (const SpelledType& type : *parameters) types.push_back(type.spelling);
  return str_format("{}({})", name, join(types, ", "));
}

SourceName source_name(std::string_view symbol) {
  symbol = without_file_id(symbol);
  const auto spelling = demangle_within_limit(symbol);
  if (!spelling) {
    return {.name = printable(symbol), .parameters = {}, .is_unreadable = symbol.starts_with("_Z")};
  }
  return parse_declaration(without_angle_operators(printable(*spelling)), true);
}

SourceName written_name(std::string_view name) { return parse_declaration(name, false); }

std::string demangled(std::string_view symbol) {
  symbol = without_file_id(symbol);
  auto spelling = demangle_within_limit(symbol);
  return spelling ? std::move(*spelling) : std::string(symbol);
}

std::vector<std::size_t> find_symbols(std::span<const std::string_view> symbols,
                                      std::string_view wanted) {
  return SymbolIndex{{symbols.begin(), symbols.end()}}.find(wanted);
}

}  // namespace gantry::detail
