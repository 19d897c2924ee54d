#include "calls.hpp"

#include <algorithm>

namespace gantry::port {

const Token* argument_list(const Token& name) {
  const Token* at = &name;
  const bool is_declared =
      (at[-1].is_word() && !at[-1].is_any({"return", "else", "do"}) && !at[-2].is("define")) ||
      at[-1].is("define");
  if (at[1].is("(")) return is_declared ? nullptr : at + 1;
  const bool is_whole_argument = at[-1].is_any({"(", ","}) && at[1].is(",");
  return is_whole_argument && at[2].is("(") ? at + 2 : nullptr;
}

std::vector<Call> find_calls(const Source& source) {
  std::vector<Call> calls;
  for (const LegacyFunction& function : legacy_functions) {
    for (const Token* name : source.occurrences(function.name)) {
      const Token* list = argument_list(*name);
      if (list == nullptr) continue;
      const std::vector<Tokens> arguments = split(inside(*list));
      if (arguments.empty() || std::ranges::any_of(arguments, &Tokens::empty)) continue;
      // A definition, as of a wrapper's method, names the type of the handle.
      if (arguments.front().front().is("CUfunction")) continue;
      calls.push_back(
          {function.kind, {name, list->after()}, arguments, arguments.size() == function.arity});
    }
  }
  std::ranges::sort(calls, {}, [](const Call& call) { return call.tokens.data(); });
  return calls;
}

bool is_legacy_call(const Token& token) {
  return token.text.starts_with("cu") &&
         std::ranges::count(legacy_functions, token.text, &LegacyFunction::name) != 0 &&
         argument_list(token) != nullptr;
}

}  // namespace gantry::port
