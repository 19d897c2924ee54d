#include <algorithm>

#include "analysis/sites.hpp"

namespace gantry::port {
namespace {

using Names = std::set<std::string>;

/// Reads a literal, or a choice between two.
Names names_in(const Node& argument) {
  const Node& node = argument.bare();
  if (node.is(CXCursor_StringLiteral)) return {node.name.substr(1, node.name.size() - 2)};
  if (!node.is(CXCursor_ConditionalOperator)) return {};
  Names names = names_in(*node.children[1]);
  Names others = names_in(*node.children[2]);
  if (names.empty() || others.empty()) return {};
  names.merge(others);
  return names;
}

/// The names that a write gives to a handle; none if it is no look-up.
Names names_given_by(const HostFile& file, const Node& write) {
  const Node* call = write.is_written ? write.ancestor(CXCursor_CallExpr) : nullptr;
  const bool is_lookup = call != nullptr && call->name == "cuModuleGetFunction" &&
                         call->children.size() == 4 && call->children[1]->holds(&write);
  return is_lookup && !file.macros.vary(call->children[3]->tokens) ? names_in(*call->children[3])
                                                                   : Names{};
}

/// Whether a declaration or an assignment leaves the handle without a function.
bool leaves_empty(const Node& write) {
  const Token* next = write.token + 1;
  while (next->is("[")) next = next->after();
  if (next->is("=")) return next[1].is_any({"0", "NULL", "nullptr"});
  return write.is_any({CXCursor_VarDecl, CXCursor_FieldDecl}) && next->is_any({";", ","});
}

/// The names that any write may give to a variable; none if some write is no look-up.
Names all_names_of(const HostFile& file, const Variable& variable) {
  if (variable.is_used_unseen || variable.is_local != variable.is_plain ||
      (variable.declaration != nullptr && !leaves_empty(*variable.declaration)))
    return {};
  Names all;
  for (const Node* use : variable.uses) {
    if (!use->is_written || leaves_empty(*use)) continue;
    Names names = names_given_by(file, *use);
    if (names.empty()) return {};
    all.merge(names);
  }
  return all;
}

}  // namespace

void find_kernel_names(HostFile& file) {
  std::map<const Variable*, Names> known{{nullptr, {}}};
  for (Call& call : file.calls) {
    if (call.node == nullptr) continue;
    const Node* handle = &call.node->children[1]->bare();
    if (handle->definition != nullptr && handle->definition->is_written) {
      call.kernel_names = names_given_by(file, *handle->definition);
      continue;
    }
    while (handle->is(CXCursor_ArraySubscriptExpr) &&
           handle->children[0]->bare().type().kind == CXType_ConstantArray)
      handle = &handle->children[0]->bare();
    if (!known.contains(handle->variable))
      known[handle->variable] = all_names_of(file, *handle->variable);
    call.kernel_names = known[handle->variable];
  }
}

std::vector<Group> group_by_kernel(const HostFile& file) {
  std::map<std::string, const Names*> first_seen;
  bool are_distinct = true;
  for (const Call& call : file.calls) {
    if (call.kernel_names.empty()) are_distinct = false;
    for (const std::string& name : call.kernel_names) {
      if (*first_seen.try_emplace(name, &call.kernel_names).first->second != call.kernel_names)
        are_distinct = false;
    }
  }
  std::map<Names, Group> by_names;
  for (const Call& call : file.calls)
    by_names[are_distinct ? call.kernel_names : Names{}].push_back(&call);
  std::vector<Group> groups;
  for (const auto& [names, group] : by_names) groups.push_back(group);
  return groups;
}

}  // namespace gantry::port
