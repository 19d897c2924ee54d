// The names that `cuModuleGetFunction` is given for each handle.

#include <algorithm>

#include "sites.hpp"

namespace gantry::port {
namespace {

using Names = std::set<std::string>;
/// Each place where a handle may change, with the names that it gets there; none if it is no
/// look-up.
using Changes = std::map<const Token*, Names>;

/// Reads a literal, a choice between two, or a macro for either.
Names names_in(const HostFile& file, Tokens argument) {
  argument = without_parentheses(argument);
  if (argument.size() == 1 && argument[0].text.starts_with('"'))
    return {std::string(argument[0].text.substr(1, argument[0].text.size() - 2))};
  std::vector<Tokens> choices;
  if (const auto parts = split(argument, "?"); parts.size() == 2) choices = split(parts[1], ":");
  if (argument.size() == 1 && !argument[0].in_directive) {
    for (const Definition& macro : file.definitions.named(argument[0].text))
      choices.push_back(macro.body);
  }
  Names names;
  for (const Tokens choice : choices) {
    Names more = names_in(file, choice);
    if (more.empty()) return {};
    names.merge(more);
  }
  return names;
}

Changes changes_to(const HostFile& file, const Token& name, const Variable* local) {
  Changes changes;
  const Tokens scope =
      local != nullptr ? file.statements_around(name).root().tokens : file.source.code;
  // A parameter starts as whatever the caller gives.
  if (local != nullptr && local->declared_at < scope[0].range.begin) changes[scope.data()];
  for (const Token* use : file.source.occurrences(name.text, scope)) {
    if (file.semantics.knows(*use) && file.semantics.variable(*use) != local) continue;
    const Token* callee = callee_around(*use);
    if (callee != nullptr && callee->is("cuModuleGetFunction")) {
      const std::vector<Tokens> arguments = split(inside(callee[1]));
      if (arguments.size() == 3 && holds(arguments[0], use))
        changes[use] = names_in(file, arguments[2]);
      continue;
    }
    const Token* next = use + 1;
    while (next->is("[")) next = next->after();
    const bool is_declared =
        local != nullptr ? local->declared_at == use->range.begin : use[-1].is("CUfunction");
    const bool is_left_empty = next->is("=") ? next[1].is_any({"0", "NULL", "nullptr"})
                                             : is_declared && !next->is_any({"(", "{"});
    const bool is_written = next->is("=") || file.semantics.is_written(name.text, use->range) ||
                            file.semantics.is_written(name.text, use->range, true);
    if (is_written && !is_left_empty) changes[use];
  }
  return changes;
}

/// The last change before a site settles it, if that always runs. Otherwise any may be the one.
Names names_at(const HostFile& file, const Site& site, const Changes& changes, bool is_local) {
  const auto next = changes.lower_bound(&site.calls.front()->name());
  if (is_local && site.obstacle.empty() && next != changes.begin()) {
    const auto& [place, names] = *std::prev(next);
    const Statement& statement = file.statement_of(*place);
    const bool changes_again =
        next != changes.end() && holds(site.code_after(statement), next->first);
    if (site.always_runs(file, statement) && !changes_again) return names;
  }
  Names all;
  for (const auto& [place, names] : changes) {
    if (names.empty()) return {};
    all.insert(names.begin(), names.end());
  }
  return all;
}

}  // namespace

void find_kernel_names(const HostFile& file, std::deque<Site>& sites) {
  std::map<std::pair<std::string_view, const Variable*>, Changes> known;
  for (Site& site : sites) {
    const Tokens handle = site.calls.front()->handle();
    const Token* name = &handle.back();
    while (name->is("]") && name->partner != name) name = name->partner - 1;
    const Variable* local = file.semantics.variable(*name);
    const bool is_named =
        name->is_word() && (name == handle.data() || name[-1].is_any({".", "->"}));
    // The elements that a pointer leads to may be filled in anywhere.
    const bool is_behind_pointer = name != &handle.back() && (local == nullptr || local->is_scalar);
    if (!is_named || is_behind_pointer || (local != nullptr && !local->is_plain)) continue;
    const auto [entry, is_new] = known.try_emplace({name->text, local});
    if (is_new) entry->second = changes_to(file, *name, local);
    site.kernel_names = names_at(file, site, entry->second, local != nullptr && handle.size() == 1);
  }
}

}  // namespace gantry::port
