#pragma once

#include <cstdint>

#include "source.hpp"

namespace gantry::port {

enum class CallKind : std::uint8_t {
  set_bytes,
  set_integer,
  set_float,
  set_size,
  set_shape,
  set_shared,
  launch
};

/// The most bytes of parameters that any kernel takes.
constexpr std::size_t largest_parameters = 32764;

struct LegacyFunction {
  std::string_view name;
  CallKind kind;
  std::size_t arity;
};

inline constexpr LegacyFunction legacy_functions[] = {
    {"cuParamSetv", CallKind::set_bytes, 4},
    {"cuParamSeti", CallKind::set_integer, 3},
    {"cuParamSetf", CallKind::set_float, 3},
    {"cuParamSetSize", CallKind::set_size, 2},
    {"cuFuncSetBlockShape", CallKind::set_shape, 4},
    {"cuFuncSetSharedSize", CallKind::set_shared, 2},
    {"cuLaunch", CallKind::launch, 1},
    {"cuLaunchGrid", CallKind::launch, 3},
    {"cuLaunchGridAsync", CallKind::launch, 4}};

/// `name(arguments)`, or `name, (arguments)` as some checking macros take it.
struct Call {
  [[nodiscard]] const Token& name() const { return tokens.front(); }
  [[nodiscard]] Tokens handle() const { return without_parentheses(arguments.front()); }
  [[nodiscard]] bool sets_parameter() const { return kind <= CallKind::set_float; }

  CallKind kind;
  Tokens tokens;
  std::vector<Tokens> arguments;
  bool has_all_arguments;  ///< false where a macro stands for several
};

/// The parenthesis that opens the arguments, if the token is the name in a call; otherwise null.
const Token* argument_list(const Token& name);

/// The legacy calls of the code in order, and then those in the definitions of macros.
std::vector<Call> find_calls(const Source& source);

/// Whether the token is the name in a legacy call.
bool is_legacy_call(const Token& token);

}  // namespace gantry::port
