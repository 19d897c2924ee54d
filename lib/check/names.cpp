#include "check/names.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "detail/format.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

/// Drops the return type, which the names of function templates carry.
std::string_view without_return_type(std::string_view head) {
  int depth = 0;
  for (std::size_t i = head.size(); i-- > 0;) {
    depth += int{head[i] == '>' || head[i] == ')'} - int{head[i] == '<' || head[i] == '('};
    if (head[i] == ' ' && depth == 0) return head.substr(i + 1);
  }
  return head;
}

SourceName parse_declaration(std::string_view declaration, bool has_return_type) {
  const std::size_t open = opening_bracket(declaration);
  if (!declaration.ends_with(')') || open == std::string_view::npos) {
    return {canonical(declaration), std::nullopt};
  }
  const std::string_view head = declaration.substr(0, open);
  SourceName source{canonical(has_return_type ? without_return_type(head) : head),
                    std::vector<SpelledType>{}};
  for (const auto item : split_list(declaration.substr(open + 1, declaration.size() - open - 2))) {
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

/// Whether `name` is `request` with more template arguments, which have defaults or were deduced.
bool completes(std::string_view name, std::string_view request) {
  const auto given = template_arguments(request);
  const auto all = template_arguments(name);
  return without_template_arguments(name) == without_template_arguments(request) &&
         given.size() < all.size() && std::equal(given.begin(), given.end(), all.begin());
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
std::optional<std::string> demangle_within_limit(std::string_view symbol) {
  constexpr std::size_t longest_spelling = 65536;
  constexpr std::size_t largest_trial = std::size_t{1} << 24U;
  if (!symbol.starts_with("_Z") || symbol.size() > longest_spelling) return std::nullopt;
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

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string SourceName::declaration() const {
  if (!parameters) return name;
  std::vector<std::string> types;
  for (const SpelledType& type : *parameters) types.push_back(type.spelling);
  return text("{}({})", name, join(types, ", "));
}

SourceName source_name(std::string_view symbol) {
  symbol = without_file_id(symbol);
  const auto spelling = demangle_within_limit(symbol);
  if (!spelling) return {printable(symbol), std::nullopt};
  return parse_declaration(printable(*spelling), true);
}

std::string demangled(std::string_view symbol) {
  symbol = without_file_id(symbol);
  auto spelling = demangle_within_limit(symbol);
  return spelling ? std::move(*spelling) : std::string(symbol);
}

std::vector<std::size_t> find_symbols(std::span<const std::string_view> symbols,
                                      std::string_view wanted) {
  const SourceName request = parse_declaration(wanted, false);
  const std::string_view identifier = unqualified(request.name);
  std::vector<std::size_t> exact;
  std::vector<std::size_t> instantiations;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i] == wanted) {
      exact.push_back(i);
    } else if (symbols[i].find(identifier) != std::string_view::npos) {
      const SourceName source = source_name(symbols[i]);
      if (request.parameters) {
        if (source.declaration() == request.declaration()) exact.push_back(i);
      } else if (source.name == request.name) {
        exact.push_back(i);
      } else if (without_template_arguments(source.name) == request.name ||
                 completes(source.name, request.name)) {
        instantiations.push_back(i);
      }
    }
  }
  return exact.empty() ? instantiations : exact;
}

std::vector<std::string> suggest_names(std::span<const std::string_view> symbols,
                                       std::string_view wanted, std::string_view noun) {
  constexpr std::size_t most = 5;
  if (symbols.empty()) {
    return {text("it has no {}s{}", noun,
                 wanted.ends_with('>') ? "; a template is there only if it was instantiated" : "")};
  }
  const std::string request = parse_declaration(wanted, false).name;
  std::vector<std::pair<std::size_t, std::string>> ranked;
  for (const std::string_view symbol : symbols) {
    const SourceName source = source_name(symbol);
    ranked.emplace_back(edit_distance(unqualified(source.name), unqualified(request)),
                        source.declaration());
  }
  std::ranges::sort(ranked);
  std::vector<std::string> lines{ranked.size() <= most
                                     ? text("it has {}:", counted(ranked.size(), noun))
                                     : text("the nearest of its {} {}s:", ranked.size(), noun)};
  ranked.resize(std::min(ranked.size(), most));
  for (const auto& entry : ranked) lines.push_back("  " + entry.second);
  return lines;
}

}  // namespace gantry::detail
