#include "edits.hpp"

#include <algorithm>
#include <span>
#include <tuple>

#include <gantry/error.hpp>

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
    hunk += detail::text("{}{}{}", mark, line,
                         line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
}

/// Lines `first` up to `last` of the old file become these.
struct Change {
  std::size_t first;
  std::size_t last;
  std::string text;
};

}  // namespace

bool Edits::covers(std::size_t offset) const {
  return std::ranges::any_of(edits_, [&](const Edit& edit) { return edit.range.holds(offset); }) ||
         std::ranges::any_of(removals_, [&](Range range) { return range.holds(offset); });
}

std::vector<Edits::Edit> Edits::in_order() const {
  std::vector<Range> gone = removals_;
  std::ranges::sort(gone, {}, &Range::begin);
  std::vector<Edit> all = edits_;
  for (auto next = gone.begin(); next != gone.end();) {
    Range range = *next++;
    while (next != gone.end() &&
           (next->begin <= range.end || (next->begin < source_.line_end(range.end) &&
                                         is_blank(source_.text({range.end, next->begin}))))) {
      range.end = std::max(range.end, (next++)->end);
    }
    const Range before{source_.line_start(range.begin), range.begin};
    const Range after{range.end, source_.line_end(range.end)};
    if (!is_blank(source_.text(before))) {
      range.begin = source_.bytes.find_last_not_of(" \t", range.begin - 1) + 1;
    } else if (is_blank(source_.text(after))) {
      range = {before.begin, after.end};
      if (all.size() > edits_.size() && all.back().range.end == range.begin) {
        range.begin = all.back().range.begin;
        all.pop_back();
      }
      // A paragraph that goes takes one of the blank lines around it.
      if (range.begin > 0 &&
          is_blank(source_.text(
              {source_.line_start(range.begin - source_.newline.size()), range.begin})) &&
          is_blank(source_.text({range.end, source_.line_end(range.end)})))
        range.end = source_.line_end(range.end);
    } else {
      range.end = source_.bytes.find_first_not_of(" \t", range.end);
    }
    all.push_back({range, ""});
  }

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
      throw Error(detail::text("line {} has one legacy call inside another; nothing was changed",
                               source_.line_of(edit.range.begin)));
    }
    sorted.push_back(std::move(edit));
  }
  return sorted;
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
    return static_cast<std::size_t>(std::ranges::count(source_.text({0, offset}), '\n'));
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

  std::string diff = changes.empty() ? "" : detail::text("--- {0}\n+++ {0}\n", path);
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
    diff += detail::text("@@ -{},{} +{},{} @@\n{}", first + 1, length,
                         static_cast<std::ptrdiff_t>(first) + 1 + shift_before,
                         length + shift - shift_before, hunk);
  }
  return diff;
}

}  // namespace gantry::port
