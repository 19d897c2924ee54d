#include <gantry/driver/event.hpp>

#include "driver/operation.hpp"

namespace gantry {
namespace detail {
namespace {

std::shared_ptr<const InContext<CUevent>> create_event(const Context& context, EventOptions options,
                                                       Where where) {
  const Operation call{state_of(context), "creating an event", {}, where};
  auto event = make_owner(InContext<CUevent>{context, nullptr},
                          [&api = call.api](CUevent native) { api.cuEventDestroy.insist(native); });
  call(call.api.cuEventCreate, &event->native,
       options.timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  return event;
}

}  // namespace
}  // namespace detail

Event::Event(const Context& context, EventOptions options, Where where)
    : state_(detail::create_event(context, options, where)) {}

Event Event::borrow(const Context& context, CUevent event, Where where) {
  if (event == nullptr) throw ArgumentError("cannot borrow a null event", where);
  return Event{std::make_shared<State>(State{context, event})};
}

void Event::record(StreamRef stream, Where where) {
  const detail::StreamOperation call{
      detail::state_of(get(where).context), "recording an event", {}, stream, where};
  call.on_stream(call.api.cuEventRecord, native(), call.stream);
}

void Event::synchronize(Where where) const {
  const detail::Operation call{
      detail::state_of(get(where).context), "waiting for an event", {}, where};
  call(call.api.cuEventSynchronize, native());
}

bool Event::done(Where where) const {
  const detail::Operation call{
      detail::state_of(get(where).context), "querying an event", {}, where};
  return call.ready(call.api.cuEventQuery, native());
}

float Event::milliseconds_since(const Event& start, Where where) const {
  start.synchronize(where);
  synchronize(where);
  const detail::Operation call{
      detail::state_of(get(where).context), "timing two events", {}, where};
  float elapsed = 0;
  const CUresult result = call.api.cuEventElapsedTime(&elapsed, start.native(), native());
  if (result != CUDA_SUCCESS) {
    call.fail(result, call.api.cuEventElapsedTime.name,
              "both must have timing, be of one context, and have been recorded");
  }
  return elapsed;
}

}  // namespace gantry
