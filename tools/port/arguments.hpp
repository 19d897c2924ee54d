#pragma once

#include "legacy/launch_state.hpp"
#include "sites.hpp"

namespace gantry::port {

using legacy::KernelParameters;

/// The kernels that `--kernels` names, by symbol.
using Kernels = std::multimap<std::string, KernelParameters>;

/// Source is compiled with the host file's include paths and macros.
Kernels read_kernels(const program::PortOptions& options, const Flags& flags);

/// The kernel that the site launches. Throws an `Obstacle` if that cannot be told.
const KernelParameters& kernel_of(const Kernels& kernels, const Site& site);

/// What is wrong with the layout for that kernel; empty if nothing is, or it is not exact.
std::string fault_of(const Layout& layout, const KernelParameters& kernel);

/// What one setter gives to a parameter, or to a part of the launch's shape.
struct Value {
  const Setter* setter;
  Tokens expression;
  std::string type;         ///< for a variable that holds it; empty if there can be none
  bool is_object = false;   ///< it has the very bytes, so that its address can be passed
  bool is_pointer = false;  ///< it points to the bytes
  const Statement* evaluated_in = &setter->statement();  ///< or where a temporary is filled in
};

/// The value that `cuParamSeti`, `cuParamSetf` or `cuParamSetv` copies.
Value value_of(const HostFile& file, const Setter& setter, std::size_t size);

/// A value for each of the kernel's parameters; nothing if the setters are not those one for one.
std::optional<std::vector<Value>> match_arguments(const HostFile& file, const Site& site,
                                                  const KernelParameters& kernel);

/// Says where a site passes a pointer as a 32-bit device took it; empty if it does not.
std::string pointer_fault_in(const HostFile& file, const Site& site);

}  // namespace gantry::port
