#include <gantry/driver/event.hpp>

#include "detail/format.hpp"
#include "driver/callbacks.hpp"
#include "driver/event_state.hpp"

namespace gantry {
namespace detail {
namespace {

std::shared_ptr<const StreamState> create_stream(const Context& context, StreamOptions options,
                                                 Where where) {
  const Operation call{state_of(context, where), "creating a stream", {}, where};
  auto stream = make_owner(StreamState{{context, nullptr}, &call.context},
                           [&state = call.context](CUstream native) {
                             release_callbacks_of(state, native);
                             state.services.staging.leave(state.api, native);
                             state.api.cuStreamDestroy.retry_cleanup(native);
                           });
  call(call.api.cuStreamCreateWithPriority, &stream->native,
       options.blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING, options.priority);
  return stream;
}

/// Refuses the two waits that the driver answers by invalidating a capture.
void check_capture_boundary(const StreamOperation& call, const EventState& event) {
  const bool is_captured = call.capture() != nullptr;
  if (!is_captured && !is_legacy(call.stream)) return;
  const EventState::Mark mark = event.mark(call.api);
  if (is_captured && mark == EventState::Mark::in_stream) {
    throw ArgumentError(
        str_format("{}: the stream is being captured, and a graph cannot depend on an "
                   "event that was recorded outside it; wait before the capture begins",
                   call.purpose()),
        call.where);
  }
  if (!is_captured && mark == EventState::Mark::in_capture) {
    throw ArgumentError(
        str_format("{}: it was recorded in a capture, which the legacy default stream "
                   "cannot join",
                   call.purpose()),
        call.where);
  }
}

}  // namespace
}  // namespace detail

Stream::Stream(const Context& context, StreamOptions options, Where where)
    : state_(detail::create_stream(context, options, where)) {}

Stream Stream::borrow(const Context& context, StreamRef stream, Where where) {
  const detail::Operation call{detail::state_of(context, where), "borrowing a stream", {}, where};
  if (!call.owns(stream))
    throw ArgumentError("borrowing a stream: it belongs to another context", where);
  // A green context's default stream must not be taken for that of a kernel's own context.
  const bool needs_context = call.context.is_green() && detail::is_default(stream.native());
  return Stream{std::make_shared<State>(
      State{{context, stream.native()}, needs_context ? &call.context : nullptr})};
}

void Stream::synchronize(Where where) const {
  const detail::StreamOperation call{
      detail::state_of(get(where).context), "waiting for a stream", {}, {*this, where}, where};
  call.refuse_capture();
  call.note_order();
  call.wait();
  detail::destroy_finished_callbacks(call.context, native());
}

bool Stream::done(Where where) const {
  const detail::StreamOperation call{
      detail::state_of(get(where).context), "querying a stream", {}, {*this, where}, where};
  call.refuse_capture();
  call.make_current();
  const bool is_done = call.ready(call.api.cuStreamQuery, call.stream);
  if (is_done) call.note_order();
  return is_done;
}

void Stream::wait(const Event& event, Where where) const {
  const detail::StreamOperation call{
      detail::state_of(get(where).context), "waiting for an event", {}, {*this, where}, where};
  call.make_current();
  const detail::EventState& awaited = detail::EventState::of(event, where);
  call.require_alive(detail::state_of(awaited.context));
  detail::check_capture_boundary(call, awaited);
  call(call.api.cuStreamWaitEvent, native(), awaited.native, 0);
}

}  // namespace gantry
