#include "analysis/effects.hpp"

#include <algorithm>

#include "detail/cxx_lexer.hpp"

namespace gantry::port {
namespace {

/// Whether the call is one that often stands among setters, and changes nothing of the program's.
bool is_harmless(const Node& call) {
  const auto starts_name = [&](std::string_view start) { return call.name.starts_with(start); };
  constexpr std::string_view driver[] = {"cuParamSet",    "cuFuncSet",    "cuLaunch", "cuTexRefSet",
                                         "cuEventRecord", "cuMemcpyHtoD", "cuMemset"};
  if (call.name == "cuFuncGetAttribute" && call.children.size() > 1)
    return call.children[1]->bare().name == "&";
  return call.is_pure_call || (call.calls_driver() && std::ranges::any_of(driver, starts_name)) ||
         detail::is_among(call.name, {"printf", "fprintf", "puts", "fflush", "exit"});
}

}  // namespace

bool is_whole_variable(const Node& node) {
  const bool is_of_other = node.is(CXCursor_MemberRefExpr) && !node.children.empty() &&
                           !node.children[0]->bare().is(CXCursor_CXXThisExpr);
  return node.variable != nullptr && !is_of_other;
}

bool is_plain(const Node& object) {
  if (!object.is_any({CXCursor_MemberRefExpr, CXCursor_ArraySubscriptExpr}))
    return object.variable != nullptr && object.variable->is_plain;
  const CXType declared = clang_getCursorType(clang_getCursorReferenced(object.cursor));
  if (object.children.empty() || declared.kind == CXType_LValueReference) return false;
  const Node& whole = object.children[0]->bare();
  return (whole.type().kind == CXType_Record || whole.type().kind == CXType_ConstantArray) &&
         is_plain(whole);
}

bool has_effect(const Node& node) {
  const bool is_jump = node.kind >= CXCursor_GotoStmt && node.kind <= CXCursor_ReturnStmt;
  return is_jump || node.is_assignment() || node.is(CXCursor_CXXThrowExpr) || writes_memory(node) ||
         (node.is(CXCursor_CallExpr) && !node.is_pure_call);
}

bool reads_memory(const Node& node) {
  if (node.is(CXCursor_CallExpr)) return !node.is_formula;
  if (node.is(CXCursor_DeclRefExpr)) {
    const bool is_constant = node.value && node.definition == nullptr;
    return !is_plain(node) && !is_constant && node.type().kind != CXType_FunctionProto;
  }
  if (node.is_dereference()) return true;
  return node.is_any({CXCursor_MemberRefExpr, CXCursor_ArraySubscriptExpr}) && !is_plain(node);
}

bool writes_memory(const Node& node) {
  if (node.is_unseen) return true;
  if (node.is(CXCursor_CallExpr)) return !is_harmless(node);
  // A variable for the driver's results is no handle or argument under another name.
  if (node.is_assignment())
    return !is_plain(node.children[0]->bare()) && node.children.back()->result_of == nullptr &&
           !node.children.back()->bare().calls_driver();
  // The compiler keeps the pieces of a faulty expression under a node of no known kind.
  if (node.is(CXCursor_UnexposedExpr))
    return !node.is_implicit_conversion() && !node.value && !node.tokens.empty();
  return node.is_any({CXCursor_CXXNewExpr, CXCursor_CXXDeleteExpr, CXCursor_AsmStmt});
}

bool is_pure(const Node& expression) {
  return std::ranges::none_of(expression.subtree(), has_effect);
}

bool may_change(const Node& expression, Nodes code, bool is_pointer) {
  std::set<const Variable*> variables;
  std::set<std::string_view> names;  // that a declaration would hide
  for (const Node& node : expression.subtree()) {
    variables.insert(node.variable);
    if (node.is(CXCursor_DeclRefExpr) || is_whole_variable(node)) names.insert(node.name);
  }
  const bool is_in_memory = is_pointer || std::ranges::any_of(expression.subtree(), reads_memory);
  return std::ranges::any_of(code, [&](const Node& node) {
    if (clang_isDeclaration(node.kind) != 0 && names.contains(node.name)) return true;
    if (node.is_written && variables.contains(node.variable)) {
      // As `bytes.size()` does, a call may take a reference and only read through it.
      const Node* call = node.ancestor(CXCursor_CallExpr);
      if (call == nullptr || !is_pure(*call)) return true;
    }
    return is_in_memory && node.is_reached && writes_memory(node);
  });
}

std::optional<std::vector<const Node*>> stores_of(const Node& statement, const Node* except) {
  std::vector<const Node*> stores;
  for (const Node& node : statement.subtree()) {
    if (!node.is_reached || (except != nullptr && except->holds(&node))) continue;
    const Node& target = node.is_assignment() ? node.children[0]->bare() : node;
    if (node.is_unseen || node.is_loop() || node.is_label()) return std::nullopt;
    if (node.is_assignment() && is_whole_variable(target)) {
      if (!target.variable->is_local || !statement.holds(target.variable->declaration))
        stores.push_back(&node);
    } else if (clang_isDeclaration(node.kind) != 0 && node.parent->parent == &statement) {
      stores.push_back(&node);
    } else if (has_effect(node)) {
      return std::nullopt;
    }
  }
  return stores;
}

const Variable* computed_by(const Node& statement) {
  const auto stores = stores_of(statement);
  if (!stores || stores->size() != 1 || !stores->front()->is_assignment() ||
      !std::ranges::all_of(statement.subtree(), &Node::is_reached))
    return nullptr;
  return stores->front()->children[0]->bare().variable;
}

}  // namespace gantry::port
