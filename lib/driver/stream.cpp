#include <gantry/driver/event.hpp>

#include "driver/operation.hpp"

namespace gantry {
namespace detail {
namespace {

std::shared_ptr<const StreamState> create_stream(const Context& context, StreamOptions options,
                                                 Where where) {
  const Operation call{state_of(context), "creating a stream", {}, where};
  auto stream = make_owner(StreamState{{context, nullptr}, &call.context},
                           [&state = call.context](CUstream native) {
                             state.staging.leave(state.api, native);
                             state.api.cuStreamDestroy.insist(native);
                           });
  call(call.api.cuStreamCreateWithPriority, &stream->native,
       options.blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING, options.priority);
  return stream;
}

}  // namespace
}  // namespace detail

Stream::Stream(const Context& context, StreamOptions options, Where where)
    : state_(detail::create_stream(context, options, where)) {}

Stream Stream::borrow(const Context& context, StreamRef stream, Where where) {
  const detail::Operation call{detail::state_of(context), "borrowing a stream", {}, where};
  if (!call.owns(stream))
    throw ArgumentError("borrowing a stream: it belongs to another context", where);
  return Stream{std::make_shared<State>(State{{context, stream.native()}})};
}

void Stream::synchronize(Where where) const {
  const detail::StreamOperation call{
      detail::state_of(get(where).context), "waiting for a stream", {}, *this, where};
  call.refuse_capture();
  call.wait();
}

bool Stream::done(Where where) const {
  const detail::StreamOperation call{
      detail::state_of(get(where).context), "querying a stream", {}, *this, where};
  call.refuse_capture();
  call.make_current();
  return call.ready(call.api.cuStreamQuery, call.stream);
}

void Stream::wait(const Event& event, Where where) const {
  const detail::StreamOperation call{
      detail::state_of(get(where).context), "waiting for an event", {}, *this, where};
  call.make_current();
  const auto& awaited = detail::Access::state(event).require("event", where);
  call.require_alive(detail::state_of(awaited.context));
  call(call.api.cuStreamWaitEvent, native(), awaited.native, 0);
}

}  // namespace gantry
