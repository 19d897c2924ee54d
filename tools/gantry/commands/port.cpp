// The rewriter is a module of its own, so that no other command needs or loads libclang.

#include "commands/commands.hpp"
#include "files.hpp"
#include "os/os.hpp"
#include "terminal.hpp"

namespace gantry::program {

Status port(const PortOptions& options) {
  std::string reason;
  std::optional<detail::os::Library> module;
  try {
    module = detail::os::Library::open(companion_library("libgantry_port.so"), reason);
  } catch (const Error&) {
    reason = "this gantry was built without it; install libclang-19-dev, or build with tools/dev";
  }
  if (!module) throw Error("port needs libclang: " + reason);
  return reinterpret_cast<decltype(&port)>(module->symbol("gantry_port"))(options);
}

}  // namespace gantry::program
