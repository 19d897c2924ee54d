#include "jit/unmarked.hpp"

#include <algorithm>
#include <set>

#include "detail/cxx_lexer.hpp"
#include "jit/evidence/candidate_names.hpp"

namespace gantry::detail {
namespace {

std::string_view take_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  return line;
}

/// An error is followed by its line of source, and by a line with a caret under the name.
std::set<std::string_view> host_names(std::string_view log, bool& has_any) {
  std::set<std::string_view> names;
  while (!log.empty()) {
    const std::string_view error = take_line(log);
    if (error.find("is considered a host") == std::string_view::npos &&
        error.find("explicitly marked as a __host__") == std::string_view::npos)
      continue;
    has_any = true;
    const std::string_view source = take_line(log);
    const std::size_t caret = take_line(log).find('^');
    if (caret >= source.size() || source.find("constexpr") < caret) continue;
    std::size_t size = 0;
    while (caret + size < source.size() && is_identifier(source.substr(caret, size + 1))) ++size;
    if (!is_keyword(source.substr(caret, size))) names.insert(source.substr(caret, size));
  }
  return names;
}

bool device_code_names_any(const std::vector<std::string_view>& tokens,
                           const std::set<std::string_view>& names) {
  bool is_marked = false;
  int depth = 0;  // inside the body of a device function
  for (const std::string_view token : tokens) {
    if (depth != 0) {
      if (names.contains(token)) return true;
      depth += int{token == "{"} - int{token == "}"};
    } else if (token == "__global__" || token == "__device__") {
      is_marked = true;
    } else if (token == "{" || token == ";") {
      depth = token == "{" && is_marked ? 1 : 0;
      is_marked = false;
    }
  }
  return false;
}

}  // namespace

bool has_only_idle_host_code(std::string_view log, const HeaderSearch& headers) {
  bool has_any = false;
  const std::set<std::string_view> names = host_names(log, has_any);
  return has_any && std::ranges::none_of(headers.texts(), [&](const HeaderSearch::Text& one) {
           return device_code_names_any(one.scan.tokens, names);
         });
}

}  // namespace gantry::detail
