#pragma once

#include "dry_run/driver_state.hpp"

// Stream capture, and the calls that invalidate one.
namespace gantry::dry_run {

[[noreturn]] void invalidate_capture(Capture& capture,
                                     CUresult result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);

/// What the driver does to a capture on an allocation, a free or a wait, unless the modes allow it.
void note_unsafe_call();

/// A capture that has a blocking stream of the context in it; null if there is none.
Capture* blocking_capture_in(const Context& context);

/// Has a stream wait for an event that was recorded in a capture that has not ended.
void join_capture(const std::shared_ptr<Stream>& stream, const Event& event);

/// Takes every stream out of it.
void end_capture(std::shared_ptr<Capture> capture);

}  // namespace gantry::dry_run
