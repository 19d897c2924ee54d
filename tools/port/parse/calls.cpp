#include "parse/calls.hpp"

#include <algorithm>

namespace gantry::port {

const std::map<std::string_view, LegacyFunction> legacy_functions = {
    {"cuParamSetv", {CallKind::bytes, 4}},
    {"cuParamSeti", {CallKind::integer, 3}},
    {"cuParamSetf", {CallKind::floating, 3}},
    {"cuParamSetSize", {CallKind::size, 2}},
    {"cuFuncSetBlockShape", {CallKind::shape, 4}},
    {"cuFuncSetSharedSize", {CallKind::shared_size, 2}},
    {"cuLaunch", {CallKind::launch, 1}},
    {"cuLaunchGrid", {CallKind::launch, 3}},
    {"cuLaunchGridAsync", {CallKind::launch, 4}}};

bool is_driver_name(std::string_view name) {
  return name.size() > 2 && name.starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z';
}

bool is_setter(std::string_view name) {
  return legacy_functions.contains(name) && !name.starts_with("cuLaunch");
}

const Token* argument_list(const Token& name) {
  const Token* at = &name;
  if (at[1].is("(")) return is_declared(name) ? nullptr : at + 1;
  const bool is_whole_argument = at[-1].is_any({"(", ","}) && at[1].is(",");
  return is_whole_argument && at[2].is("(") ? at + 2 : nullptr;
}

bool is_legacy_call(const Token& name) {
  const Token* list = legacy_functions.contains(name.text) ? argument_list(name) : nullptr;
  // A definition, as of a wrapper's method, names the type of the handle.
  return list != nullptr && !inside(*list).empty() && !list[1].is("CUfunction") &&
         std::ranges::none_of(split(inside(*list)), &Tokens::empty);
}

std::vector<Call> find_calls(const Source& source) {
  std::vector<Call> calls;
  for (const auto& [spelling, function] : legacy_functions) {
    for (const Token* name : source.occurrences(spelling)) {
      if (is_legacy_call(*name))
        calls.push_back({function.kind, name, split(inside(*argument_list(*name)))});
    }
  }
  std::ranges::sort(calls, {}, &Call::name);
  return calls;
}

}  // namespace gantry::port
