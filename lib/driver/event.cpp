#include <gantry/driver/event.hpp>

#include "detail/format.hpp"
#include "driver/event_state.hpp"

namespace gantry {
namespace detail {
namespace {

std::shared_ptr<const InContext<CUevent>> create_event(const Context& context, EventOptions options,
                                                       Where where) {
  const Operation call{state_of(context, where), "creating an event", {}, where};
  auto event =
      make_owner(EventState{context, nullptr, !options.timing},
                 [&api = call.api](CUevent native) { api.cuEventDestroy.retry_cleanup(native); });
  call(call.api.cuEventCreate, &event->native,
       options.timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  return event;
}

void refuse_captured(const Operation& call, const EventState& event) {
  if (event.mark(call.api) != EventState::Mark::in_capture) return;
  throw ArgumentError(str_format("{}: it was recorded in a capture, so its work is not running and "
                                 "cannot be waited for; record it outside the capture",
                                 call.purpose()),
                      call.where);
}

}  // namespace

EventState::Mark EventState::mark(const Api& api) const {
  // Timing such an event is an error, which tools such as compute-sanitizer would report.
  if (is_untimed && was_recorded_in_stream) return Mark::in_stream;
  float unused = 0;
  switch (api.cuEventElapsedTime(&unused, native, native)) {
    case CUDA_ERROR_CAPTURED_EVENT: return Mark::in_capture;
    case CUDA_SUCCESS:
    case CUDA_ERROR_NOT_READY: return Mark::in_stream;
    default: return Mark::unknown;
  }
}

}  // namespace detail

Event::Event(const Context& context, EventOptions options, Where where)
    : state_(detail::create_event(context, options, where)) {}

Event Event::borrow(const Context& context, CUevent event, Where where) {
  if (event == nullptr) throw ArgumentError("cannot borrow a null event", where);
  detail::state_of(context, where);
  return Event{std::make_shared<detail::EventState>(context, event, false)};
}

void Event::record(StreamRef stream, Where where) {
  const detail::StreamOperation call{
      detail::state_of(get(where).context), "recording an event", {}, stream, where};
  const detail::EventState& state = detail::EventState::of(*this, where);
  const bool is_captured = state.is_untimed && call.capture() != nullptr;
  call.on_stream(call.api.cuEventRecord, native(), call.stream);
  state.was_recorded_in_stream = !is_captured;
  call.note_order();
}

void Event::synchronize(Where where) const {
  const detail::Operation call{
      detail::state_of(get(where).context), "waiting for an event", {}, where};
  detail::refuse_captured(call, detail::EventState::of(*this, where));
  call(call.api.cuEventSynchronize, native());
}

bool Event::done(Where where) const {
  const detail::Operation call{
      detail::state_of(get(where).context), "querying an event", {}, where};
  detail::refuse_captured(call, detail::EventState::of(*this, where));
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
