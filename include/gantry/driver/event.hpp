#pragma once

#include <gantry/driver/stream.hpp>

namespace gantry {

struct EventOptions {
  bool timing = true;  ///< an event without is cheaper to record
};

/// An owned event: a point in a stream.
class GANTRY_API Event {
  using Where = detail::Where;

 public:
  explicit Event(const Context& context, EventOptions options = {}, Where where = Where::current());

  [[nodiscard]] CUevent native(Where where = Where::current()) const { return get(where).native; }

  /// Marks the end of what is queued now, in place of any earlier mark.
  void record(StreamRef stream, Where where = Where::current());

  /// Waits until the stream has reached the mark.
  void synchronize(Where where = Where::current()) const;

  [[nodiscard]] bool done(Where where = Where::current()) const;

  /// Waits for both events, and returns the GPU's time from `start` to this one.
  [[nodiscard]] float milliseconds_since(const Event& start, Where where = Where::current()) const;

 private:
  friend detail::Access;
  using State = const detail::InContext<CUevent>;
  State& get(Where where) const { return state_.require("event", where); }

  detail::Unique<State> state_;
};

}  // namespace gantry
