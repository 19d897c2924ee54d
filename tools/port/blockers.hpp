#pragma once

#include "host_file.hpp"

namespace gantry::port {

/// Throws an `Obstacle` if no form could keep the file's launches the same, as when code that is
/// not being ported may set or use their state.
void require_portable(const HostFile& file);

}  // namespace gantry::port
