#include <algorithm>

#include "syntax.hpp"

namespace gantry::port {

const std::map<std::string_view, LegacyFunction> legacy_functions = {
    {"cuParamSetv", {CallKind::set_bytes, 4}},
    {"cuParamSeti", {CallKind::set_integer, 3}},
    {"cuParamSetf", {CallKind::set_float, 3}},
    {"cuParamSetSize", {CallKind::set_size, 2}},
    {"cuFuncSetBlockShape", {CallKind::set_shape, 4}},
    {"cuFuncSetSharedSize", {CallKind::set_shared, 2}},
    {"cuLaunch", {CallKind::launch, 1}},
    {"cuLaunchGrid", {CallKind::launch, 3}},
    {"cuLaunchGridAsync", {CallKind::launch, 4}}};

const Token* argument_list(const Token& name) {
  const Token* at = &name;
  const bool is_declared =
      at[-1].is_word() && !at[-1].is_any({"return", "else", "do"}) && !at[-2].is("define");
  if (at[1].is("(")) return is_declared ? nullptr : at + 1;
  const bool is_whole_argument = at[-1].is_any({"(", ","}) && at[1].is(",");
  return is_whole_argument && at[2].is("(") ? at + 2 : nullptr;
}

bool is_legacy_call(const Token& name) {
  return legacy_functions.contains(name.text) && argument_list(name) != nullptr;
}

std::vector<Call> find_calls(const Source& source) {
  std::vector<Call> calls;
  for (const auto& [spelling, function] : legacy_functions) {
    for (const Token* name : source.occurrences(spelling)) {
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

}  // namespace gantry::port
