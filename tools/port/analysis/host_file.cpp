#include "analysis/host_file.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

std::deque<Source> read_sources(const TranslationUnit& unit, const std::vector<Range>& ignored) {
  std::deque<Source> sources;
  sources.emplace_back(unit, unit.file, ignored);
  for (CXFile header : unit.headers) sources.emplace_back(unit, header);
  return sources;
}

}  // namespace

HostFile::HostFile(std::string file_path, const Flags& compiler_flags,
                   const TranslationUnit& parsed, const std::vector<Range>& ignored)
    : path(std::move(file_path)),
      flags(compiler_flags),
      unit(parsed),
      sources(read_sources(unit, ignored)),
      source(sources.front()),
      macros(sources),
      tree(unit, macros, source, source.code, unit.declarations),
      calls(find_calls(source)) {
  for (const Token& token : source.code) {
    if (macros.legacy.contains(token.text)) macro_calls.push_back(&token);
  }
  std::set<Node*> functions;
  for (const Node& node : tree.nodes) {
    if (!node.is(CXCursor_CallExpr) || node.children.empty() || node.statement == nullptr) continue;
    const Token* name = node.children[0]->bare().token;
    const auto call = std::ranges::lower_bound(calls, name, {}, &Call::name);
    // A macro may repeat a call, as in a message.
    if (call == calls.end() || call->name != name || call->node != nullptr) continue;
    if (node.children.size() == call->arguments.size() + 1 &&
        source.directives_in(range_of(inside(*argument_list(*name)))).empty())
      call->node = &node;
    functions.insert(node.function);
  }
  propagate_constants(*this, functions);
  find_kernel_names(*this);
}

const Source* HostFile::source_of(CXFile file) const {
  const auto found = std::ranges::find(sources, file, &Source::file);
  return found != sources.end() ? &*found : nullptr;
}

bool HostFile::has_call(CallKind kind) const {
  return std::ranges::count(calls, kind, &Call::kind) != 0;
}

}  // namespace gantry::port
