#include "helpers.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

std::size_t count_arguments(const Token& name) {
  std::size_t end = 0;
  return arguments_after(&name, end).size();
}

/// Whether it is a prototype after whose last parameter another can stand.
bool can_grow(const Token& name, const Node& function, const Source& source) {
  std::size_t end = 0;
  arguments_after(&name, end);
  const Token* after = source.token_from(end);
  return (after->text == "{" || after->text == ";") && after[-2].text != "..." &&
         std::none_of(&name, after, [](const Token& token) { return token.text == "="; }) &&
         clang_Cursor_getStorageClass(function.cursor) == CX_SC_Static;
}

}  // namespace

std::optional<Helper> find_helper(const Node& function, const Node& parameter,
                                  const Syntax& syntax) {
  std::vector<const Node*> parameters = function.children;
  std::erase_if(parameters, [](const Node* part) { return !part->is(CXCursor_ParmDecl); });
  const auto from_end =
      parameters.end() - std::ranges::find(parameters, parameter.entity, &Node::entity);
  if (from_end == 0 || !parameter.is(CXCursor_DeclRefExpr) || parameter.is_reference() ||
      !function.is(CXCursor_FunctionDecl))
    return std::nullopt;

  Helper helper;
  for (const Token& token : syntax.source.tokens) {
    if (token.text != function.name || token.is_dead) continue;
    if (token.in_directive || count_arguments(token) != parameters.size()) return std::nullopt;
    const auto declaration = std::ranges::find(syntax.top_level, token.range.begin, &Node::spelled);
    if (declaration != syntax.top_level.end()) {
      if ((*declaration)->entity != function.entity ||
          !can_grow(token, **declaration, syntax.source))
        return std::nullopt;
      helper.declarations.push_back(&token);
      continue;
    }
    for (const Node* caller : syntax.functions) {
      caller->each([&](const Node& node) {
        if (node.is_call() && node.name == function.name && node.spelled == token.range.begin &&
            node.children.size() == parameters.size() + 1)
          helper.uses.push_back({&token, caller, node.children.end()[-from_end]});
      });
    }
    if (helper.uses.empty() || helper.uses.back().name != &token) return std::nullopt;
  }
  if (helper.declarations.empty() || helper.uses.empty()) return std::nullopt;
  return helper;
}

}  // namespace gantry::port
