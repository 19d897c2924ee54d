#pragma once

#include "driver/context_state.hpp"

// The driver's own thread must not destroy a host callback that it has run: that may hold a buffer,
// and no CUDA call is allowed there. Destroying a buffer may also wait for the whole context, so it
// is left to a later call on the callback's own stream.

namespace gantry::detail {

/// Destroys the callbacks that have run on this stream, or on one that no longer exists.
void destroy_finished_callbacks(const ContextState& context, CUstream stream) noexcept;

/// The same for every stream of the context.
void destroy_finished_callbacks(const ContextState& context) noexcept;

/// For a stream that is being destroyed. Its callbacks that have not run yet are left to others.
void release_callbacks_of(const ContextState& context, CUstream stream) noexcept;

}  // namespace gantry::detail
