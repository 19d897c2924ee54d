// In place of run.cpp and port.cpp, where those are not built.

#include "commands/commands.hpp"
#include "terminal.hpp"

namespace gantry::program {

Status run(const RunOptions& /*options*/) {
  throw Error(
      "run is for 64-bit Linux; elsewhere, include <gantry/legacy.h> and link gantry::legacy for "
      "the same checks");
}

Status port(const PortOptions& /*options*/) {
  throw Error("port needs libclang, and this gantry was built without it; run it on Linux");
}

}  // namespace gantry::program
