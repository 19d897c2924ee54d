#pragma once

#include <atomic>

#include <gantry/driver/event.hpp>

#include "driver/operation.hpp"

namespace gantry::detail {

struct EventState : InContext<CUevent> {
  /// Where an event's mark lies.
  enum class Mark : std::uint8_t { unknown, in_stream, in_capture };

  EventState(const Context& in, CUevent event, bool lacks_timing)
      : InContext{in, event}, is_untimed(lacks_timing) {}
  EventState(const EventState& other) : EventState(other.context, other.native, other.is_untimed) {}
  EventState& operator=(const EventState&) = delete;
  ~EventState() = default;

  static const EventState& of(const Event& event, Where where) {
    return static_cast<const EventState&>(Access::state(event).require("event", where));
  }

  /// Querying an event of a capture spoils that capture, and this does not.
  [[nodiscard]] Mark mark(const Api& api) const;

  bool is_untimed;                                          ///< false if that is not known
  mutable std::atomic<bool> was_recorded_in_stream{false};  ///< the last time that Gantry did
};

}  // namespace gantry::detail
