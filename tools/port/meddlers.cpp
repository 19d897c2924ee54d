#include "meddlers.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

/// Adds the functions that change a handle, and all that call one of these.
void add_indirect(std::set<const Node*>& found, const Syntax& syntax,
                  const std::list<Call>& calls) {
  const auto meddles = [&](const Node& node) {
    if (node.is_call())
      return node.name == "cuModuleGetFunction" || node.name == "cuLaunchKernel" ||
             found.contains(syntax.definition_of(node));
    if (node.written() == nullptr) return false;
    const std::string part = "<" + root_of(*node.written()) + ">";
    return node.written()->is_function_handle() ||
           (part != "<>" && std::ranges::any_of(calls, [&](const Call& call) {
              return call.handle.find(part) != std::string::npos;
            }));
  };
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (const Node* function : syntax.functions) {
      if (!found.contains(function) && function->any(meddles))
        has_grown = found.insert(function).second;
    }
  }
}

}  // namespace

Meddlers find_meddlers(const Syntax& syntax, const std::list<Call>& calls) {
  Meddlers found;
  for (const Call& call : calls) {
    if (call.function == nullptr) continue;
    found.of_any.insert(call.function);
    if (call.sets_shape()) found.of_shapes.insert(call.function);
  }
  add_indirect(found.of_any, syntax, calls);
  add_indirect(found.of_shapes, syntax, calls);
  return found;
}

}  // namespace gantry::port
