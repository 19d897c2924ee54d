#pragma once

#include <string>
#include <vector>

#include "jit/compilers/invocation.hpp"
#include "link/unit.hpp"

namespace gantry::detail {

/// An nvJitLink, found without loading it.
struct Linker {
  std::string library;
  int major;
  std::string device_runtime;  ///< libcudadevrt.a; empty if there is none
};

/// One that makes code for the driver of this version, unless that is 0. Throws `LinkError`.
Linker find_linker(int driver, Where where);

/// `libraries` are the paths of archives, of which only what is needed is taken.
Outcome invoke(const Linker& linker, const std::vector<Unit>& units,
               const std::vector<std::string>& libraries, const std::vector<std::string>& flags,
               Where where);

}  // namespace gantry::detail
