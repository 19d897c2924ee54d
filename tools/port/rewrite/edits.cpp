#include "rewrite/edits.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

}  // namespace

void Edits::insert_before(std::size_t offset, const std::vector<std::string>& statements) {
  const bool has_own_line = source_.starts_line(offset);
  const std::size_t at = has_own_line ? source_.line_start(offset) : offset;
  for (const std::string& statement : statements)
    replace({at, at}, has_own_line ? source_.indent_at(offset) + statement + source_.newline
                                   : statement + " ");
}

std::size_t Edits::end_of_includes(const std::vector<const Token*>& users) const {
  std::size_t branch = users.front()->branch;
  for (const Token* user : users) {
    while (!source_.encloses(branch, user->branch)) branch = source_.branches[branch].parent;
  }
  const std::size_t first_use = users.front()->range.begin;
  std::size_t at = source_.bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  bool has_include = false;
  for (const Directive& directive : source_.directives_in({0, first_use})) {
    const Token* word = directive.tokens.data() + 1;
    has_include = has_include || word->is("include");
    // An include under a condition of its own is followed to the end of that condition.
    const std::size_t branch_after =
        word->is("endif") ? source_.branches[word->branch].parent : word->branch;
    if (!has_include || !word->is_any({"include", "endif"}) ||
        !source_.encloses(branch_after, branch))
      continue;
    has_include = false;
    const Token* next = source_.token_from(directive.lines.begin);
    if (next->outer == nullptr && !next->is("}")) at = directive.lines.end;
  }
  return at;
}

void Edits::insert_lines(std::size_t at, std::string_view lines) {
  std::string text;
  for (const char c : lines) text += c == '\n' ? source_.newline : std::string(1, c);
  replace({at, at}, std::move(text));
}

std::string Edits::wrapped(const std::vector<std::string>& items, const std::string& margin) const {
  constexpr std::size_t line_width = 100;
  const std::size_t start =
      margin.size() + (3 * static_cast<std::size_t>(std::ranges::count(margin, '\t')));
  std::string lines = items.front();
  std::size_t column = start + lines.size();
  for (const std::string& item : std::span{items}.subspan(1)) {
    const bool fits = column + item.size() + 5 <= line_width;
    lines.append(fits ? ", " : "," + source_.newline + margin).append(item);
    column = (fits ? column + 2 : start) + item.size();
  }
  return lines;
}

/// Removals that only blanks divide go as one, with the lines that they leave empty.
std::vector<Range> Edits::widened_removals() const {
  std::vector<Range> gone = removals_;
  std::ranges::sort(gone);
  const auto is_blank_line = [&](std::size_t offset) {
    return is_blank(source_.text({source_.line_start(offset), source_.line_end(offset)}));
  };

  std::vector<Range> widened;
  for (auto next = gone.begin(); next != gone.end();) {
    Range range = *next++;
    const bool starts_line = source_.starts_line(range.begin);
    const auto joins = [&](Range other) {
      const bool is_on_same_line = other.begin < source_.line_end(range.end);
      const bool ends_line = is_blank(source_.text({other.end, source_.line_end(other.end)}));
      return other.begin <= range.end || (is_blank(source_.text({range.end, other.begin})) &&
                                          (is_on_same_line || (starts_line && ends_line)));
    };
    while (next != gone.end() && joins(*next)) range.end = std::max(range.end, (next++)->end);
    if (!starts_line) {
      range.begin = source_.bytes.find_last_not_of(" \t", range.begin - 1) + 1;
    } else if (!is_blank(source_.text({range.end, source_.line_end(range.end)}))) {
      range.end = source_.bytes.find_first_not_of(" \t", range.end);
    } else {
      range = {source_.line_start(range.begin), source_.line_end(range.end)};
      // A paragraph that goes takes one of the blank lines around it.
      const auto insertion = edits_.lower_bound({range.begin, 0});
      const bool is_refilled = insertion != edits_.end() && insertion->first.begin < range.end;
      const bool follows_blank = range.begin > 0 && is_blank_line(range.begin - 1) &&
                                 (widened.empty() || widened.back().end != range.begin);
      if (!is_refilled && follows_blank && is_blank_line(range.end))
        range.end = source_.line_end(range.end);
    }
    if (!widened.empty()) range.begin = std::max(range.begin, widened.back().end);
    widened.push_back(range);
  }
  return widened;
}

std::string Edits::applied() const {
  std::multimap<Range, std::string> all = edits_;
  for (const Range range : widened_removals()) all.emplace(range, "");
  std::string result;
  std::size_t at = 0;
  for (const auto& [range, text] : all) {
    // An insertion may be in lines that are removed.
    if (range.begin < at && range.begin != range.end)
      refuse("line {} has one legacy call inside another", source_.line_of(range.begin));
    result.append(source_.text({at, std::max(at, range.begin)})).append(text);
    at = std::max(at, range.end);
  }
  return result.append(source_.text({at, source_.bytes.size()}));
}

}  // namespace gantry::port
