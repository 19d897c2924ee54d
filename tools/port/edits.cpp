#include "edits.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "detail/format.hpp"

namespace gantry::port {
namespace {

using Lines = std::vector<std::string_view>;

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

Lines lines_of(std::string_view text) {
  Lines lines;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.push_back(text.substr(0, length));
  }
  return lines;
}

void add_lines(std::string& hunk, char mark, std::span<const std::string_view> lines) {
  for (const std::string_view line : lines)
    hunk += detail::str_format("{}{}{}", mark, line,
                               line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
}

/// Lines `first` up to `last` of the old file become these.
struct Change {
  std::size_t first;
  std::size_t last;
  std::string text;
};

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

void Edits::insert_after_includes(const std::vector<const Token*>& users, std::string_view lines) {
  const std::size_t at = end_of_includes(users);
  std::string text;
  for (const char c : lines) text += c == '\n' ? source_.newline : std::string(1, c);
  replace({at, at}, std::move(text));
}

/// Removals that only blanks divide go as one, with the lines that they leave empty.
std::vector<Range> Edits::widened_removals() const {
  std::vector<Range> gone = removals_;
  std::ranges::sort(gone);
  std::set<std::size_t> insertions;
  for (const Edit& edit : edits_) insertions.insert(edit.range.begin);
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
      const auto insertion = insertions.lower_bound(range.begin);
      const bool is_refilled = insertion != insertions.end() && *insertion < range.end;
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

std::vector<Edits::Edit> Edits::in_order() const {
  std::vector<Edit> all = edits_;
  for (const Range range : widened_removals()) all.push_back({range, ""});

  std::vector<std::size_t> order(all.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::tuple{all[i].range.begin, all[i].range.end, i};
  });
  std::vector<Edit> sorted;
  for (const std::size_t i : order) {
    Edit edit = all[i];
    // Text that was to go before a line which is removed.
    if (!sorted.empty() && edit.range.begin == edit.range.end)
      edit.range.begin = edit.range.end = std::max(edit.range.begin, sorted.back().range.end);
    if (!sorted.empty() && edit.range.begin < sorted.back().range.end) {
      throw Obstacle{detail::str_format("line {} has one legacy call inside another",
                                        source_.line_of(edit.range.begin))};
    }
    sorted.push_back(std::move(edit));
  }
  return sorted;
}

bool Edits::writes(std::string_view text) const {
  return std::ranges::any_of(
      edits_, [&](const Edit& edit) { return edit.text.find(text) != std::string::npos; });
}

std::string Edits::applied() const {
  std::string result;
  std::size_t at = 0;
  for (const Edit& edit : in_order()) {
    result.append(source_.text({at, edit.range.begin})).append(edit.text);
    at = edit.range.end;
  }
  return result.append(source_.text({at, source_.bytes.size()}));
}

std::string Edits::unified_diff(const std::string& path) const {
  constexpr std::size_t context = 3;
  const Lines old = lines_of(source_.bytes);
  const auto start_of = [&](std::size_t line) {
    return line < old.size() ? static_cast<std::size_t>(old[line].data() - source_.bytes.data())
                             : source_.bytes.size();
  };
  const auto line_at = [&](std::size_t offset) {
    return source_.newline == "\r" ? 0 : source_.line_of(offset) - 1;
  };

  std::vector<Change> changes;
  const std::vector<Edit> edits = in_order();
  for (auto edit = edits.begin(); edit != edits.end();) {
    Change change{line_at(edit->range.begin), 0, ""};
    std::size_t at = start_of(change.first);
    do {
      change.text.append(source_.text({at, edit->range.begin})).append(edit->text);
      at = (edit++)->range.end;
      const bool ends_whole =
          at == start_of(line_at(at)) && (change.text.empty() || change.text.ends_with('\n'));
      change.last = line_at(at) + (ends_whole ? 0 : 1);
    } while (edit != edits.end() && line_at(edit->range.begin) <= change.last);
    change.text.append(source_.text({at, start_of(change.last)}));
    change.last = std::min(change.last, old.size());
    changes.push_back(std::move(change));
  }

  std::string diff = changes.empty() ? "" : detail::str_format("--- {0}\n+++ {0}\n", path);
  const std::span<const std::string_view> all{old};
  std::ptrdiff_t shift = 0;
  for (auto change = changes.begin(); change != changes.end();) {
    const std::size_t first = change->first - std::min(change->first, context);
    const std::ptrdiff_t shift_before = shift;
    std::string hunk;
    std::size_t at = first;
    do {
      const Lines fresh = lines_of(change->text);
      add_lines(hunk, ' ', all.subspan(at, change->first - at));
      add_lines(hunk, '-', all.subspan(change->first, change->last - change->first));
      add_lines(hunk, '+', fresh);
      shift += std::ssize(fresh) - static_cast<std::ptrdiff_t>(change->last - change->first);
      at = (change++)->last;
    } while (change != changes.end() && change->first <= at + (2 * context));
    const std::size_t last = std::min(at + context, old.size());
    add_lines(hunk, ' ', all.subspan(at, last - at));
    const auto length = static_cast<std::ptrdiff_t>(last - first);
    diff += detail::str_format("@@ -{},{} +{},{} @@\n{}", first + 1, length,
                               static_cast<std::ptrdiff_t>(first) + 1 + shift_before,
                               length + shift - shift_before, hunk);
  }
  return diff;
}

}  // namespace gantry::port
