#include "lookups.hpp"

#include <algorithm>

namespace gantry::port {

/// Reads a literal, a choice between two, or a macro for either.
std::set<std::string> Lookups::names_in(Tokens argument) const {
  argument = without_parentheses(argument);
  if (argument.size() == 1 && argument[0].text.starts_with('"'))
    return {std::string(argument[0].text.substr(1, argument[0].text.size() - 2))};
  std::vector<Tokens> choices;
  if (const auto parts = split(argument, "?"); parts.size() == 2) choices = split(parts[1], ":");
  if (argument.size() == 1 && !argument[0].in_directive) {
    for (const Definition& macro : file_.definitions.named(argument[0].text))
      choices.push_back(macro.body);
  }
  std::set<std::string> names;
  for (const Tokens choice : choices) {
    std::set<std::string> more = names_in(choice);
    if (more.empty()) return {};
    names.merge(more);
  }
  return names;
}

const Lookups::Changes& Lookups::changes_to(const Token& name, const Variable* local) {
  const auto [found, is_new] = changes_.try_emplace({name.text, local});
  if (!is_new) return found->second;
  // A parameter starts as whatever the caller gives.
  if (local != nullptr &&
      file_.definitions.function_around(file_.source.token_from(local->declared_at)) == nullptr)
    found->second.emplace_back(file_.statements_around(name).root().tokens.data(),
                               std::set<std::string>{});
  const Tokens scope =
      local != nullptr ? file_.statements_around(name).root().tokens : file_.source.code;
  for (const Token* use : file_.source.occurrences(name.text, scope)) {
    if (file_.semantics.knows(*use) && file_.semantics.variable(*use) != local) continue;
    const Token* callee = callee_around(*use);
    const std::vector<Tokens> arguments = callee != nullptr && callee->is("cuModuleGetFunction")
                                              ? split(inside(callee[1]))
                                              : std::vector<Tokens>{};
    const Token* next = use + 1;
    while (next->is("[")) next = next->after();
    const bool is_cleared = next->is("=") && next[1].is_any({"0", "NULL", "nullptr"});
    const bool is_declared = local != nullptr && local->declared_at == use->range.begin &&
                             !next->is_any({"=", "(", "{"});
    const bool is_written = next->is("=") ||
                            file_.semantics.is_written(name.text, use->range, false) ||
                            file_.semantics.is_written(name.text, use->range, true);
    const bool is_only_declared =
        is_declared || (local == nullptr && use[-1].is("CUfunction") && !next->is("="));
    if (arguments.size() == 3 && holds(arguments[0], use)) {
      found->second.emplace_back(use, names_in(arguments[2]));
    } else if (is_written && !is_cleared && !is_only_declared) {
      found->second.emplace_back(use, std::set<std::string>{});
    }
  }
  return found->second;
}

bool Lookups::always_precedes(const Token& change, const Statement& statement) const {
  const Statement& earlier = file_.statement_of(change);
  const std::vector<const Token*>& labels = file_.statements_around(change).labels;
  const auto label = std::ranges::lower_bound(labels, &change);
  const bool has_label_between = label != labels.end() && *label < statement.tokens.data();
  return earlier.parent == statement.parent && &earlier != &statement &&
         earlier.kind != Statement::Kind::loop && !has_label_between &&
         file_.source.encloses(change.branch, statement.tokens[0].branch);
}

std::set<std::string> Lookups::names_for(Tokens handle, const Statement* statement) {
  const Token* name = &handle.back();
  while (name->is("]") && name->partner != name) name = name->partner - 1;
  const Variable* local = file_.semantics.variable(*name);
  if (!name->is_word() || (name != handle.data() && !name[-1].is_any({".", "->"})) ||
      (local != nullptr && !local->is_plain))
    return {};
  // The elements that a pointer leads to may be filled in anywhere.
  if (name != &handle.back() && (local == nullptr || local->is_scalar)) return {};
  const Changes& changes = changes_to(*name, local);

  // The last change before the statement settles it, if that is in the same block.
  if (local != nullptr && handle.size() == 1 && statement != nullptr) {
    const auto next = std::ranges::lower_bound(changes, name, {}, &Changes::value_type::first);
    if (next != changes.begin() && always_precedes(*next[-1].first, *statement))
      return next[-1].second;
  }
  std::set<std::string> all;
  for (const auto& [place, names] : changes) {
    if (names.empty()) return {};
    all.insert(names.begin(), names.end());
  }
  return all;
}

}  // namespace gantry::port
