#include "rewrite/edits.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

/// Takes the marks of removed text out of a line, with the blanks that they leave over.
std::string without_marks(std::string line) {
  constexpr std::string_view blanks{" \t\0", 3};
  for (std::size_t at = line.find('\0'); at != std::string::npos; at = line.find('\0', at)) {
    const std::size_t end = std::min(line.find_first_not_of(blanks, at), line.size());
    if (is_blank(line.substr(end))) at = line.find_last_not_of(blanks, at) + 1;
    line.erase(at, end - at);
  }
  return line;
}

/// A line that a removal leaves blank goes. So does a blank line after it, unless that still
/// divides two paragraphs.
std::string tidied(std::string_view text, char line_end) {
  std::string result;
  std::string divider;
  bool follows_blank = false;
  bool follows_removal = false;
  while (!text.empty()) {
    const std::string_view marked = text.substr(0, std::min(text.find(line_end), text.size()) + 1);
    text.remove_prefix(marked.size());
    const std::string line = without_marks(std::string(marked));
    if (is_blank(line) && (line != marked || follows_removal)) {
      divider = line != marked || follows_blank ? "" : line;
      follows_removal = true;
    } else {
      result += (line == marked ? divider : "") + line;
      divider.clear();
      follows_blank = is_blank(line);
      follows_removal = false;
    }
  }
  return result;
}

}  // namespace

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

std::string Edits::applied() const {
  std::string result;
  std::size_t at = 0;
  for (const auto& [range, text] : edits_) {
    if (range.begin < at)
      refuse("line {} has one legacy call inside another", source_.line_of(range.begin));
    result.append(source_.text({at, range.begin})).append(text);
    at = range.end;
  }
  // The file has no NUL of its own, unless at its end.
  const std::size_t end = std::min(source_.bytes.find('\0'), source_.bytes.size());
  result.append(source_.text({at, end}));
  return tidied(result, source_.newline.back()) + source_.bytes.substr(end);
}

}  // namespace gantry::port
