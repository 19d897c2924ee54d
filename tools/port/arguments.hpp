#pragma once

#include "kernels.hpp"

namespace gantry::port {

/// What one setter gives to a parameter, or to a part of the launch's shape.
struct Value {
  const Setter* setter;
  Tokens expression;
  const Statement*
      evaluated_in;         ///< the setter's statement, or one that fills in a temporary for it
  std::string type;         ///< for a variable that holds it; empty if there can be none
  bool is_object = false;   ///< it has the very bytes, so that its address can be passed
  bool is_pointer = false;  ///< it points to the bytes
};

struct Arguments {
  std::vector<std::vector<Value>> parameters;  ///< each may be set in several places
  bool is_repaired = false;                    ///< the setters' own bytes were wrong
};

/// The value that `cuParamSeti`, `cuParamSetf` or `cuParamSetv` copies.
Value value_of(const HostFile& file, const Setter& setter, std::size_t size);

/// Matches a site's setters with a kernel's parameters. Nothing if they are not one for one.
std::optional<Arguments> match_arguments(const HostFile& file, const Site& site,
                                         const legacy::KernelParameters& kernel);

/// Says where a call passes a pointer as a 32-bit device took it; empty if it does not.
std::string pointer_fault_in(const HostFile& file, const Call& call);

}  // namespace gantry::port
