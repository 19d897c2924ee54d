#pragma once

#include <cstdint>
#include <map>

#include "parse/source.hpp"

// The legacy calls. They are read from the tokens, since the compiler shows only one branch of each
// `#if`, and drops whatever a missing header keeps it from understanding.
namespace gantry::port {

struct Node;

enum class CallKind : std::uint8_t { bytes, integer, floating, size, shape, shared_size, launch };

struct LegacyFunction {
  CallKind kind;
  std::size_t arity;
};

extern const std::map<std::string_view, LegacyFunction> legacy_functions;

/// `name(arguments)`, or `name, (arguments)` as some checking macros take it.
struct Call {
  [[nodiscard]] Tokens handle() const { return without_parentheses(arguments.front()); }
  [[nodiscard]] bool sets_parameter() const { return kind <= CallKind::floating; }

  CallKind kind;
  const Token* name;
  std::vector<Tokens> arguments;
  const Node* node = nullptr;  ///< null unless the compiler sees it, with the same arguments
  std::set<std::string> kernel_names = {};  ///< of its handle; none if they are unknown
};

/// As `cuMemAlloc` is.
bool is_driver_name(std::string_view name);
/// Whether it is that of a legacy call which does not launch.
bool is_setter(std::string_view name);
/// The parenthesis that opens the arguments, if the token is the name in a call; otherwise null.
const Token* argument_list(const Token& name);
bool is_legacy_call(const Token& name);
/// The legacy calls of the code in order, and then those in the definitions of macros.
std::vector<Call> find_calls(const Source& source);

}  // namespace gantry::port
