// The name that `cuModuleGetFunction` is given for each handle.

#include <algorithm>

#include "analysis/sites.hpp"

namespace gantry::port {
namespace {

/// The name that a write gives to a handle; empty unless it is a look-up of a literal.
std::string name_given_by(const HostFile& file, const Node& write) {
  const Node* call = write.ancestor(CXCursor_CallExpr);
  if (call == nullptr || call->name != "cuModuleGetFunction" || call->children.size() != 4 ||
      !call->children[1]->holds(&write))
    return "";
  const Node& literal = call->children[3]->bare();
  if (!literal.is(CXCursor_StringLiteral) || file.macros.vary(literal.tokens)) return "";
  return literal.name.substr(1, literal.name.size() - 2);
}

/// Whether a declaration or an assignment leaves the handle without a function.
bool leaves_empty(const Node& write) {
  const Token* next = write.token + 1;
  while (next->is("[")) next = next->after();
  if (next->is("=")) return next[1].is_any({"0", "NULL", "nullptr"});
  return write.is_any({CXCursor_VarDecl, CXCursor_FieldDecl}) && next->is_any({";", ","});
}

/// The name that every write gives to a variable; empty if there is no such.
std::string only_name_of(const HostFile& file, const Variable& variable) {
  if (variable.is_used_unseen || variable.is_local != variable.is_plain ||
      (variable.declaration != nullptr && !leaves_empty(*variable.declaration)))
    return "";
  std::set<std::string> names;
  for (const Node* use : variable.uses) {
    if (use->is_written && !leaves_empty(*use)) names.insert(name_given_by(file, *use));
  }
  return names.size() == 1 ? *names.begin() : "";
}

}  // namespace

void find_kernel_names(HostFile& file) {
  std::map<const Variable*, std::string> known;
  for (Call& call : file.calls) {
    if (call.node == nullptr) continue;
    const Node& handle = call.node->children[1]->bare();
    const Node* whole = &handle;
    while (whole->is(CXCursor_ArraySubscriptExpr) &&
           whole->children[0]->bare().type().kind == CXType_ConstantArray)
      whole = &whole->children[0]->bare();
    if (!is_whole_variable(*whole)) continue;
    if (!known.contains(whole->variable))
      known[whole->variable] = only_name_of(file, *whole->variable);
    const bool is_looked_up = handle.definition != nullptr && handle.definition->is_written;
    call.kernel_name =
        is_looked_up ? name_given_by(file, *handle.definition) : known[whole->variable];
  }
}

std::map<std::string, Group> group_by_kernel(const HostFile& file) {
  const bool are_all_named = std::ranges::count(file.calls, "", &Call::kernel_name) == 0;
  std::map<std::string, Group> groups;
  for (const Call& call : file.calls)
    groups[are_all_named ? call.kernel_name : ""].push_back(&call);
  return groups;
}

}  // namespace gantry::port
