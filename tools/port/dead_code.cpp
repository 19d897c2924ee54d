// The part of the rewriter that removes what only the legacy calls used.

#include <algorithm>

#include "effects.hpp"
#include "rewriter.hpp"

namespace gantry::port {
namespace {

/// From a variable's name to the end of its initialiser.
Tokens declarator_at(const Token* name) {
  const Token* end = name;
  while (!end->is_any({",", ";", ""})) end = end->after();
  return {name, end};
}

}  // namespace

/// A variable is dead if all that is left of it is its declaration, and statements that compute it.
bool Rewriter::remove_if_dead(const Variable& variable) {
  const Token* name = file.source.token_from(variable.declared_at);
  if (!variable.is_plain || !variable.is_scalar || !name->is(variable.name) ||
      file.definitions.function_around(name) == nullptr)
    return false;
  const Statement& declaration = file.statement_of(*name);
  const Tokens declarator = declarator_at(name);
  if (declaration.kind != Statement::Kind::simple || !declaration.is_in_block() ||
      name->outer != declaration.tokens[0].outer)
    return false;
  if (declarator.size() > 1 && !(declarator[1].is("=") && is_pure(file, declarator.subspan(2))))
    return false;
  const Tokens scope{end_of(declarator), end_of(declaration.parent->tokens)};
  if (file.has_unseen_macro(scope) ||
      !file.source.directives_in(range_of(declaration.tokens)).empty())
    return false;

  std::set<const Token*> uses;
  for (const std::size_t offset : variable.mentions) uses.insert(file.source.token_from(offset));
  for (const Token* use : file.source.occurrences(variable.name, scope)) {
    if (!file.semantics.knows(*use)) uses.insert(use);
  }
  std::set<const Statement*> assignments;
  for (const Token* use : uses) {
    if (!is_live(use)) continue;
    const Statement& statement = file.statement_of(*use);
    const Token& first = statement.tokens.front();
    const bool computes_it = file.constants.computed_by(first) == &variable ||
                             file.semantics.variable(first) == &variable;
    if (copied_.contains(use) || !computes_it || !statement.is_in_block() ||
        !is_arithmetic(file, statement))
      return false;
    assignments.insert(&statement);
  }
  for (const Statement* assignment : assignments) {
    drop(assignment->tokens);
    edits.remove(range_of(assignment->tokens));
    for (const Token& token : assignment->tokens) {
      if (file.definitions.has(token.text)) helpers_.insert(token.text);
    }
  }
  drop(declarator);
  return true;
}

void Rewriter::remove_declarators(const Statement& declaration) {
  // Each runs from its first star to the comma.
  std::vector<std::pair<Tokens, bool>> declarators;
  const Token* end = end_of(declaration.expression());
  const Token* name = declaration.tokens.data();
  const auto declared_by = [&](const Token* token) {
    const Variable* variable = file.semantics.variable(*token);
    return variable != nullptr && variable->declared_at == token->range.begin ? variable : nullptr;
  };
  while (name < end && declared_by(name) == nullptr) ++name;
  while (name[-1].is_any({"*", "&", "("})) --name;
  for (const Tokens declarator : split({name, end})) {
    const auto is_dead = [&](const Token& token) { return dead_.contains(declared_by(&token)); };
    declarators.emplace_back(declarator, std::ranges::any_of(declarator, is_dead));
  }
  const auto first_kept = std::ranges::find(declarators, false, &std::pair<Tokens, bool>::second);
  if (first_kept == declarators.end()) return edits.remove(range_of(declaration.tokens));
  if (first_kept != declarators.begin()) {
    const bool touches_type = name[-1].range.end == name->range.begin;
    edits.replace({name->range.begin, first_kept->first.front().range.begin},
                  touches_type ? " " : "");
  }
  for (const auto& [tokens, is_dead] : std::ranges::subrange{first_kept, declarators.end()}) {
    if (is_dead) edits.replace({token_before(tokens)->range.begin, tokens.back().range.end}, "");
  }
}

void Rewriter::remove_unused_helpers() {
  // Other files may use what a header defines.
  if (file.is_header()) return;
  for (const std::string_view name : helpers_) {
    const auto definitions = file.definitions.named(name);
    const Definition& helper = definitions.front();
    const auto is_use = [&](const Token* token) {
      return is_live(token) && !holds(helper.whole, token);
    };
    if (file.definitions.by_name.count(name) != 1 || helper.is_in_header ||
        std::ranges::any_of(file.source.occurrences(name), is_use))
      continue;
    if (helper.is_macro ||
        (helper.whole[0].is("static") && file.source.directives_in(range_of(helper.whole)).empty()))
      edits.remove(range_of(helper.whole));
  }
}

}  // namespace gantry::port
