// The error checks around setters. One is removed only if it does nothing on success.

#include <algorithm>

#include "analysis/sites.hpp"

namespace gantry::port {
namespace {

/// Whether the call is made whenever its statement runs, and decides nothing but its own check.
bool is_unconditional(const Node& call) {
  for (const Node* node = &call; node != call.statement; node = node->parent) {
    const bool decides = node->parent->is_choice() || node->parent->is(CXCursor_SwitchStmt);
    if (decides && node != node->parent->children[0]) return false;
  }
  // With NDEBUG, an assertion leaves the call out.
  return call.is_reached && !call.statement->token->is("assert");
}

/// The statement that tests a stored result. The arithmetic of offsets may stand before it.
const Node* later_check_of(const Source& source, const Node& store) {
  const auto reads_result = [&](const Node* statement) {
    return std::ranges::count(statement->subtree(), &store, &Node::definition) != 0;
  };
  const Node* next = store.statement->next();
  while (next != nullptr && computed_by(*next) != nullptr && !reads_result(next))
    next = next->next();
  if (next == nullptr || !reads_result(next) || stores_of(*next) != std::vector<const Node*>{})
    return nullptr;
  return source.directives_in({store.token->range.begin, range_of(next->tokens).end}).empty()
             ? next
             : nullptr;
}

/// The driver refuses a block that is too large, and a program may go on with another.
bool recovers(const Node* check) {
  if (check == nullptr || !check->token->is("if")) return false;
  const Tokens handler{check->token[1].after(), end_of(check->tokens)};
  return mentions(handler, {"=", "/=", ">>=", "-="}) &&
         !mentions(handler, {"return", "goto", "throw", "exit", "abort"});
}

}  // namespace

Setter read_setter(const HostFile& file, const Call& call) {
  const std::string place = file.source.place_of(*call.name);
  const Node& statement = *call.node->statement;
  if (file.unit.undeclared.contains(statement.token->text))
    refuse("{} is not declared with these flags, so it may do more than check",
           file.source.place_of(*statement.token));
  const auto stores = stores_of(statement, call.node);
  if (!stores || stores->size() > 1 || !is_unconditional(*call.node) ||
      !file.source.directives_in(range_of(statement.tokens)).empty())
    refuse("the statement with {} may do more than check its result", place);

  Setter setter{&call};
  if (!stores->empty()) {
    const Node& store = *stores->front();
    setter.result = store.is_assignment() ? &store.children[0]->bare() : &store;
    const bool is_named = store.is_assignment() ? !setter.result->token[-1].is_any({"::", "->"})
                                                : store.token->is(store.name);
    if (store.value != 0 || store.result_of != call.node || !is_named)
      refuse("the statement with {} may do more than check its result", place);
    setter.later_check = later_check_of(file.source, store);
  }
  if (!call.sets_parameter() && (recovers(&statement) || recovers(setter.later_check)))
    refuse("the program recovers if {} fails", place);
  if (!is_pure(setter.argument(0)) || (call.kind <= CallKind::size && !is_pure(setter.argument(1))))
    refuse("an argument of {} may have a side effect", place);
  return setter;
}

}  // namespace gantry::port
