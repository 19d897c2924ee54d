#pragma once

#include "analysis/host_file.hpp"

namespace gantry::port {

/// An expression as it is written, and as the compiler sees it before any conversion.
struct Expression {
  Expression(Tokens written, const Node& seen)
      : text(without_parentheses(written)), node(&seen.bare()) {}
  Expression(const Call& call, std::size_t argument)
      : Expression(call.arguments[argument], *call.node->children[argument + 1]) {}

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool is_scalar() const;
  [[nodiscard]] bool is_floating() const;
  /// Whether it is a pointer or a `CUdeviceptr`.
  [[nodiscard]] bool is_address() const;
  /// Whether it has an address, and the same type in every build.
  [[nodiscard]] bool is_fixed_object(const HostFile& file) const;
  /// The type for a variable that copies it in every build; empty if there is none.
  [[nodiscard]] std::string type_for_copy(const HostFile& file) const;
  /// What is under its casts; with a `width`, only under those that keep that many bytes.
  [[nodiscard]] Expression without_casts(std::size_t width = 0) const;

  Tokens text;
  const Node* node;
};

}  // namespace gantry::port
