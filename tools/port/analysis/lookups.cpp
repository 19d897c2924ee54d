// The names that `cuModuleGetFunction` is given for each handle.

#include <algorithm>

#include "analysis/sites.hpp"

namespace gantry::port {
namespace {

using Names = std::set<std::string>;

/// The name that a write gives to a handle; none unless it is a look-up of a literal.
Names names_given_by(const HostFile& file, const Node& write) {
  const Node* call = write.ancestor(CXCursor_CallExpr);
  if (call == nullptr || call->name != "cuModuleGetFunction" || call->children.size() != 4 ||
      !call->children[1]->holds(&write))
    return {};
  const Node& literal = call->children[3]->bare();
  if (!literal.is(CXCursor_StringLiteral) || file.macros.vary(literal.tokens)) return {};
  return {literal.name.substr(1, literal.name.size() - 2)};
}

/// Whether a declaration or an assignment leaves the handle without a function.
bool leaves_empty(const Node& write) {
  const Token* next = write.token + 1;
  while (next->is("[")) next = next->after();
  if (next->is("=")) return next[1].is_any({"0", "NULL", "nullptr"});
  return write.is_any({CXCursor_VarDecl, CXCursor_FieldDecl}) && next->is_any({";", ","});
}

/// The names that its writes give to a variable; none if some write is no look-up.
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
  std::map<const Variable*, Names> known;
  for (Call& call : file.calls) {
    if (call.node == nullptr) continue;
    const Node& handle = call.node->children[1]->bare();
    const Node* whole = &handle;
    while (whole->is(CXCursor_ArraySubscriptExpr) &&
           whole->children[0]->bare().type().kind == CXType_ConstantArray)
      whole = &whole->children[0]->bare();
    if (!is_whole_variable(*whole)) continue;
    if (!known.contains(whole->variable))
      known[whole->variable] = all_names_of(file, *whole->variable);
    const bool is_looked_up = handle.definition != nullptr && handle.definition->is_written;
    call.kernel_names =
        is_looked_up ? names_given_by(file, *handle.definition) : known[whole->variable];
  }
}

std::map<Names, Group> group_by_kernel(const HostFile& file) {
  std::map<Names, Group> groups;
  for (const Call& call : file.calls) groups[call.kernel_names].push_back(&call);
  Names taken;
  for (const auto& [names, group] : groups) {
    const auto is_new = [&](const std::string& name) { return taken.insert(name).second; };
    if (!names.empty() && std::ranges::all_of(names, is_new)) continue;
    Group all;
    for (const Call& call : file.calls) all.push_back(&call);
    return {{{}, all}};
  }
  return groups;
}

}  // namespace gantry::port
