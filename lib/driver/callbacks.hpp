#pragma once

namespace gantry::detail {

/// Destroys the host callbacks that the driver is done with. The driver's own thread must not: a
/// callback may hold a buffer, and no CUDA call is allowed there.
void destroy_finished_callbacks() noexcept;

}  // namespace gantry::detail
