#pragma once

#include "dry_run/driver_state.hpp"

// When work runs. Each stream has a queue, and nothing in it runs until something waits for it. So
// a program that forgets a wait, or an event between two streams, finds out.
namespace gantry::dry_run {

/// A default stream is the current context's. Fails if the context is gone or has faulted.
const std::shared_ptr<Stream>& stream_named(CUstream handle);

/// The same, for giving it work. On the legacy stream that spoils every blocking stream's capture.
const std::shared_ptr<Stream>& use_stream(CUstream handle);

/// Queues work, or adds it to the stream's capture.
void submit(CUstream handle, Work work);

/// Queues work on a stream that is not being captured, and returns the point just after it.
Mark enqueue(const std::shared_ptr<Stream>& stream, Work work, std::vector<Mark> after = {});

inline bool is_reached(const Mark& mark) { return mark.stream->started >= mark.tasks; }

/// Runs what must come before the mark, and no more.
void run_to(const Mark& mark);

/// Runs a stream's work, then reports its context's fault, if it has one.
void wait_for_stream(CUstream handle);

/// Runs all work. The stream that was given some last goes first, which is the order that is most
/// likely to show a missing event.
void finish_queued_work();

/// The same, then reports the current context's fault, if it has one.
void wait();

}  // namespace gantry::dry_run
