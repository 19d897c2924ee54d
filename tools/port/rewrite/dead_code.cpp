// The part of the rewriter that removes what only the legacy calls used.

#include <algorithm>
#include <utility>

#include "rewrite/rewriter.hpp"

namespace gantry::port {
namespace {

/// Whether a variable is declared plainly by a statement, and making it has no effect.
bool is_removable(const Source& source, const Node& declaration) {
  const bool is_written_out =
      declaration.token->is(declaration.name) && !declaration.token[1].is(")");
  return is_written_out && declaration.parent->parent == declaration.statement &&
         declaration.type().kind != CXType_Record && is_pure(declaration) &&
         source.directives_in(range_of(declaration.statement->tokens)).empty();
}

/// Takes the dead variables out of a declaration.
void remove_declarators(const Node& declaration, const std::set<const Node*>& dead, Edits& edits) {
  const std::vector<Node*>& variables = declaration.children;
  const auto is_dead = [&](std::size_t i) { return dead.contains(variables[i]); };
  // Each declarator runs from its first star to the comma.
  const auto start_of = [&](std::size_t i) {
    if (i != 0) return end_of(operand_at(variables[i - 1]->token)) + 1;
    const Token* first = variables[0]->token;
    while (first[-1].is_any({"*", "&", "("}) || first[-2].is("*")) --first;
    return first;
  };
  std::size_t kept = 0;
  while (kept < variables.size() && is_dead(kept)) ++kept;
  if (kept == variables.size()) return edits.remove(range_of(declaration.statement->tokens));
  if (kept != 0) {
    const bool touches_type = start_of(0)[-1].range.end == start_of(0)->range.begin;
    edits.replace({start_of(0)->range.begin, start_of(kept)->range.begin}, touches_type ? " " : "");
  }
  for (std::size_t i = kept; i < variables.size(); ++i) {
    if (is_dead(i))
      edits.replace({start_of(i)[-1].range.begin, range_of(operand_at(start_of(i))).end}, "");
  }
}

}  // namespace

/// A variable is dead if all that is left of it is its declaration, and statements that compute it.
bool Rewriter::remove_if_dead(const Variable& variable) {
  const Node* declaration = variable.declaration;
  if (!variable.is_plain || declaration == nullptr || dropped_.contains(declaration->token) ||
      !is_removable(file.source, *declaration))
    return false;
  std::set<const Node*> assignments;
  for (const Node* use : variable.uses) {
    if (!is_live(use->token)) continue;
    if (copied_.contains(use->token) || computed_by(*use->statement) != &variable ||
        !file.source.directives_in(range_of(use->statement->tokens)).empty())
      return false;
    assignments.insert(use->statement);
  }
  for (const Node* assignment : assignments) {
    drop(*assignment);
    edits.remove(range_of(assignment->tokens));
  }
  drop(*declaration);
  return true;
}

void Rewriter::remove_if_unused(std::string_view helper, Tokens definition) {
  const auto is_use = [&](const Token* token) {
    return is_live(token) && !holds(definition, token);
  };
  const auto has_use = [&](const Source& source) {
    return std::ranges::any_of(source.occurrences(helper), is_use);
  };
  // Other files may use what a header defines.
  if (!file.flags.is_header && std::ranges::none_of(file.sources, has_use))
    edits.remove(range_of(definition));
}

void Rewriter::remove_dead_code() {
  std::set<const Node*> dead;
  std::set<const Node*> declarations;
  // Removing one variable may leave others unused.
  while (!suspects_.empty()) {
    for (const Variable* variable : std::exchange(suspects_, {})) {
      if (!remove_if_dead(*variable)) continue;
      dead.insert(variable->declaration);
      declarations.insert(variable->declaration->parent);
    }
  }
  for (const Node* declaration : declarations) remove_declarators(*declaration, dead, edits);

  std::set<std::string_view> helpers;
  for (const Token* token : dropped_) helpers.insert(token->text);
  for (const Directive& directive : file.source.directives) {
    const Token* name = directive.tokens.data() + 2;
    if (name[-1].is("define") && helpers.contains(name->text) &&
        file.macros.by_name.count(name->text) == 1)
      remove_if_unused(name->text, directive.tokens);
  }
  for (const Node* function : file.tree.nodes[0].children) {
    if (function->is(CXCursor_FunctionDecl) && helpers.contains(function->name) &&
        function->tokens[0].is("static") &&
        token_before(function->tokens)->is_any({";", "}", ""}) &&
        file.source.directives_in(range_of(function->tokens)).empty())
      remove_if_unused(function->name, function->tokens);
  }
}

}  // namespace gantry::port
