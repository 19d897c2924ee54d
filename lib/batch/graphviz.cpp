#include "batch/graphviz.hpp"

#include <algorithm>

#include "detail/format.hpp"

namespace gantry::detail {
namespace {

std::string label_of(const Step& step) {
  const std::string bytes = counted(static_cast<std::size_t>(step.values.size), "byte");
  switch (step.form.kind) {
    case Step::Kind::launch: return step.function->name;
    case Step::Kind::upload: return "upload of " + bytes;
    case Step::Kind::copy: return "copy of " + bytes;
    default: return "fill of " + bytes;
  }
}

std::string escaped_for_graphviz(std::string_view label) {
  std::string escaped;
  for (const char c : label) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string reason_for(const Edge& edge, const Recording& recording) {
  for (const MemoryAccess& later : recording.accesses_of(edge.to)) {
    for (const MemoryAccess& earlier : recording.accesses_of(edge.from)) {
      if (later.conflicts_with(earlier))
        return str_format("{} {}; {} {}", edge.from, access_text(earlier), edge.to,
                          access_text(later));
    }
  }
  return str_format("keeps the graph at most {} wide", Scheduler::lanes);
}

}  // namespace

std::string graphviz_of(const Recording& recording, bool is_concurrent) {
  std::string lines = "digraph batch {\n";
  const std::vector<Step>& steps = recording.steps;
  for (std::size_t i = 0; i < steps.size(); ++i)
    lines +=
        str_format("  {0} [label=\"{0}: {1}\"];\n", i, escaped_for_graphviz(label_of(steps[i])));
  const auto add_edge = [&](std::size_t from, std::size_t to, std::string_view reason) {
    lines += str_format("  {} -> {} [label=\"{}\"];\n", from, to, reason);
  };
  if (is_concurrent) {
    Scheduler scheduler;
    for (const Edge& edge : scheduler.schedule(recording.accesses, steps.size()).edges)
      add_edge(edge.from, edge.to, reason_for(edge, recording));
  } else {
    for (std::size_t i = 1; i < steps.size(); ++i)
      add_edge(i - 1, i, "the batch is not concurrent");
  }
  return lines + "}\n";
}

}  // namespace gantry::detail
