#include "integers.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

/// Whether a mention of a variable reads its value or is written by an operator, and nothing else.
bool is_plain_use(const Node& mention) {
  const Node& user = mention.user();
  for (const Node* inner = &mention; inner->parent != nullptr; inner = inner->parent) {
    const Node& outer = *inner->parent;
    if (outer.is(CXCursor_LambdaExpr)) return false;
    if (outer.is(CXCursor_UnaryExpr)) return true;
    if (outer.is(CXCursor_ForStmt) && inner != outer.children.back() && user.written() == &mention)
      return false;
  }
  if (user.written() == &mention || is_undeclared_alignment(user)) return true;
  // What is not declared may be a macro that assigns to its argument.
  if (user.is_call() && (user.name.starts_with("cuParamSet") || user.name.starts_with("cuFuncSet")))
    return true;
  if (user.is(CXCursor_UnexposedExpr) || (user.is_call() && is_undeclared(user))) return false;
  const Node* reader = mention.parent;
  while (reader->is(CXCursor_ParenExpr)) reader = reader->parent;
  return reader->is_wrapper();
}

}  // namespace

bool is_undeclared(const Node& call) {
  const CXCursor callee = clang_getCursorReferenced(call.cursor);
  // C declares such a function where it is first used.
  return call.is(CXCursor_UnexposedExpr) || callee.kind != CXCursor_FunctionDecl
             ? call.entity.empty()
             : clang_getCursorType(callee).kind == CXType_FunctionNoProto;
}

bool is_undeclared_alignment(const Node& node) {
  if (!node.is_call() || node.children.size() < 2) return false;
  const bool aligns =
      node.name == "ALIGN_UP" || node.name == "ALIGN_OFFSET" || node.name.ends_with("ALIGN_PARAM");
  return aligns && is_undeclared(node) && clang_isStatement(node.user().kind) != 0 &&
         node.children[node.children.size() - 2]->bare().is(CXCursor_DeclRefExpr);
}

CountedLoops::CountedLoops(const Node& function, const Source& source) {
  function.each([&](const Node& loop) {
    if (!loop.is(CXCursor_ForStmt)) return;
    const Node& start = loop.children.front()->bare();
    const Node* counter = start.name == "=" ? start.written() : nullptr;
    const Token* first = source.token_from(loop.range.begin);
    if (counter == nullptr || !counter->is(CXCursor_DeclRefExpr) || first->text != "for" ||
        first[2].range.begin != counter->spelled ||
        start.children.back()->any(
            [&](const Node& part) { return part.entity == counter->entity; }) ||
        loop.any([](const Node& part) { return part.is(CXCursor_LabelStmt); }))
      return;
    loops_.emplace(counter->entity, loop.range);
  });
}

bool CountedLoops::hold(const std::string& entity, std::size_t offset) const {
  const auto [first, last] = loops_.equal_range(entity);
  return std::any_of(first, last, [&](const auto& loop) { return loop.second.holds(offset); });
}

std::set<std::string> plain_integers(const Node& function, const Syntax& syntax,
                                     const std::list<Call>& calls, const CountedLoops& loops) {
  const auto branch_at = [&](const Node& node) {
    return syntax.source.token_from(node.range.begin)->branch;
  };
  const auto is_counter = [&](const std::string& entity, std::size_t offset) {
    return loops.hold(entity, offset) && syntax.source.token_from(offset)[-1].text != "&";
  };
  std::map<std::string, const Node*> declared;
  std::set<std::size_t> seen;
  std::set<std::string> spoilt;
  function.each([&](const Node& node) {
    seen.insert(node.spelled);
    if (node.is(CXCursor_VarDecl) && node.is_local() &&
        node.type().kind == ValueType::Kind::integer && node.type().size >= 4 &&
        clang_getCursorType(node.cursor).kind != CXType_LValueReference &&
        !node.parent->parent->is(CXCursor_ForStmt)) {
      declared[node.entity] = &node;
    }
    if (!node.is(CXCursor_DeclRefExpr) || !declared.contains(node.entity) ||
        is_counter(node.entity, node.spelled))
      return;
    const bool is_in_common_branch =
        branch_at(node) == branch_at(*declared[node.entity]) ||
        std::ranges::any_of(calls, [&](const Call& call) {
          return call.function == &function && call.name->branch == branch_at(node);
        });
    if (!is_plain_use(node) || !is_in_common_branch) spoilt.insert(node.entity);
  });

  // The compiler drops what it cannot parse, and never sees the other branches of an #if.
  for (const Token* token = syntax.source.token_from(function.range.begin);
       token->range.begin < function.range.end; ++token) {
    if (token->is_dead || (token->in_directive && !token->is_skipped) ||
        seen.contains(token->range.begin))
      continue;
    for (const auto& [entity, declaration] : declared) {
      if (declaration->name == token->text && !is_counter(entity, token->range.begin))
        spoilt.insert(entity);
    }
  }
  std::set<std::string> plain;
  for (const auto& [entity, declaration] : declared) {
    if (!spoilt.contains(entity)) plain.insert(entity);
  }
  return plain;
}

}  // namespace gantry::port
