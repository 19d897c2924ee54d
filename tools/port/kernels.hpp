#pragma once

#include <map>
#include <optional>

#include "legacy/launch_state.hpp"
#include "sites.hpp"

namespace gantry::port {

/// The parameter layouts of the kernels that `--kernels` names.
class Kernels {
 public:
  /// Source is compiled with the host file's include paths and macros.
  Kernels(const program::PortOptions& options, const Flags& flags);

  /// The layout that the site launches. Throws an `Obstacle` if that cannot be told.
  [[nodiscard]] const legacy::KernelParameters& layout_for(const HostFile& file,
                                                           const Site& site) const;

 private:
  std::multimap<std::string, legacy::KernelParameters> by_symbol_;
  std::map<std::vector<Range>, const legacy::KernelParameters*> by_layout_;
};

/// What is wrong with the site as a launch of that kernel; empty if nothing is. Its layout must be
/// known.
std::string fault_of(const HostFile& file, const Site& site,
                     const legacy::KernelParameters& kernel);

}  // namespace gantry::port
