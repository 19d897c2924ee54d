// The part of the rewriter that removes what only the legacy calls used.

#include <algorithm>
#include <utility>

#include "rewriter.hpp"

namespace gantry::port {
namespace {

/// Takes the dead variables, which are given by their names, out of a declaration.
void remove_declarators(const HostFile& file, const Statement& declaration,
                        const std::set<const Token*>& dead, Edits& edits) {
  const auto is_declared = [&](const Token& token) {
    const Variable* variable = file.semantics.variable(token);
    return variable != nullptr && variable->declared_at == token.range.begin;
  };
  const auto is_dead = [&](Tokens declarator) {
    return std::ranges::any_of(declarator,
                               [&](const Token& token) { return dead.contains(&token); });
  };
  // Each declarator runs from its first star to the comma.
  const Token* first = std::to_address(std::ranges::find_if(declaration.tokens, is_declared));
  while (first[-1].is_any({"*", "&", "("})) --first;
  const std::vector<Tokens> declarators = split({first, end_of(declaration.expression())});
  const auto first_kept = std::ranges::find_if_not(declarators, is_dead);
  if (first_kept == declarators.end()) return edits.remove(range_of(declaration.tokens));
  if (first_kept != declarators.begin()) {
    const bool touches_type = first[-1].range.end == first->range.begin;
    edits.replace({first->range.begin, first_kept->front().range.begin}, touches_type ? " " : "");
  }
  for (const Tokens tokens : std::ranges::subrange{first_kept, declarators.end()}) {
    if (is_dead(tokens))
      edits.replace({token_before(tokens)->range.begin, tokens.back().range.end}, "");
  }
}

}  // namespace

/// A variable is dead if all that is left of it is its declaration, and statements that compute it.
/// `helpers` gains the macros and functions that those statements use.
bool Rewriter::remove_if_dead(const Variable& variable, std::set<std::string_view>& helpers) {
  const Token* name = file.source.token_from(variable.declared_at);
  if (!variable.is_plain || !variable.is_scalar || !name->is(variable.name) ||
      dropped_.contains(name) || file.definitions.function_around(name) == nullptr)
    return false;
  const Statement& declaration = file.statement_of(*name);
  const Tokens declarator = operand_at(name);
  if (declaration.kind != Statement::Kind::simple || !declaration.is_in_block() ||
      name->outer != declaration.tokens[0].outer)
    return false;
  if (declarator.size() > 1 && !(declarator[1].is("=") && is_pure(file, declarator.subspan(2))))
    return false;
  const Tokens scope{end_of(declarator), end_of(declaration.parent->tokens)};
  if (file.has_unseen_macro(scope) ||
      !file.source.directives_in(range_of(declaration.tokens)).empty())
    return false;

  std::set<const Statement*> assignments;
  for (const Token* use : file.uses_of(variable, scope)) {
    if (!is_live(use)) continue;
    const Statement& statement = file.statement_of(*use);
    if (copied_.contains(use) || computed_by(file, statement) != &variable ||
        !statement.is_in_block())
      return false;
    assignments.insert(&statement);
  }
  for (const Statement* assignment : assignments) {
    drop(assignment->tokens);
    edits.remove(range_of(assignment->tokens));
    for (const Token& token : assignment->tokens) {
      if (file.definitions.by_name.count(token.text) == 1) helpers.insert(token.text);
    }
  }
  drop(declarator);
  return true;
}

void Rewriter::remove_dead_code() {
  std::set<std::string_view> helpers;
  std::set<const Token*> dead;
  std::set<const Statement*> declarations;
  // Removing one variable may leave others unused.
  while (!suspects_.empty()) {
    for (const Variable* variable : std::exchange(suspects_, {})) {
      if (!remove_if_dead(*variable, helpers)) continue;
      const Token* name = file.source.token_from(variable->declared_at);
      dead.insert(name);
      declarations.insert(&file.statement_of(*name));
    }
  }
  for (const Statement* declaration : declarations)
    remove_declarators(file, *declaration, dead, edits);

  for (const std::string_view name : helpers) {
    const Definition& helper = file.definitions.named(name).front();
    const auto is_use = [&](const Token* token) {
      return is_live(token) && !holds(helper.whole, token);
    };
    // Other files may use what a header defines, and what is not static.
    if (file.is_header() || helper.is_in_header ||
        std::ranges::any_of(file.source.occurrences(name), is_use))
      continue;
    if (helper.is_macro ||
        (helper.whole[0].is("static") && file.source.directives_in(range_of(helper.whole)).empty()))
      edits.remove(range_of(helper.whole));
  }
}

}  // namespace gantry::port
