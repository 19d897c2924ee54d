#include "aliases.hpp"

namespace gantry::port {

Aliases::Aliases(const Syntax& syntax) {
  for (const Node* top : syntax.top_level)
    top->each([&](const Node& node) { note(node, *top, syntax); });
}

std::string Aliases::family_of(std::string root) const {
  while (parents_.contains(root)) root = parents_.at(root);
  return root;
}

std::set<std::string> Aliases::kernels_of(const std::string& family) const {
  std::set<std::string> names;
  for (const auto& [root, name] : lookups_) {
    if (family_of(root) == family) names.insert(name);
  }
  return names;
}

void Aliases::unite(const std::string& a, const std::string& b) {
  if (!a.empty() && !b.empty() && family_of(a) != family_of(b))
    parents_.emplace(family_of(a), family_of(b));
}

void Aliases::note_flow(const std::string& to, const Node& from) {
  from.each([&](const Node& part) {
    const bool names_one = part.is(CXCursor_DeclRefExpr) || part.is(CXCursor_MemberRefExpr) ||
                           part.is(CXCursor_CallExpr);
    if (names_one && part.is_function_handle()) unite(to, part.entity);
  });
}

void Aliases::note(const Node& node, const Node& top, const Syntax& syntax) {
  const std::vector<const Node*>& parts = node.children;
  if (const Node* target = node.written();
      target != nullptr && target->is_function_handle() && !parts.back()->uncast().constant()) {
    note_flow(root_of(*target), *parts.back());
    writes_.insert(root_of(*target));
  } else if (node.is(CXCursor_UnaryOperator) && node.name == "&" && node.is_function_handle()) {
    writes_.insert(root_of(node));
  } else if (node.is(CXCursor_VarDecl) && node.is_function_handle() && !parts.empty()) {
    note_flow(node.entity, *parts.back());
  } else if (node.is(CXCursor_ReturnStmt) && !parts.empty() && parts.back()->is_function_handle()) {
    note_flow(top.entity, *parts.back());
  } else if (node.is_call() && node.name == "cuModuleGetFunction" && parts.size() >= 3) {
    const std::string root = root_of(*parts[parts.size() - 3]);
    const std::string name = parts.back()->string().value_or("");
    lookups_.emplace(root, name);
    if (!name.empty()) unite(root, '"' + name);
  } else if (const Node* callee = node.is_call() ? syntax.definition_of(node) : nullptr) {
    std::vector<const Node*> parameters = callee->children;
    std::erase_if(parameters, [](const Node* part) { return !part->is(CXCursor_ParmDecl); });
    for (std::size_t i = 1; i <= std::min(parameters.size(), parts.size()); ++i) {
      const Node& parameter = *parameters[parameters.size() - i];
      if (parameter.is_function_handle()) note_flow(parameter.entity, *parts[parts.size() - i]);
    }
  }
}

}  // namespace gantry::port
