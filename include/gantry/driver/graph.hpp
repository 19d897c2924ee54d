#pragma once

#include <gantry/driver/stream.hpp>

namespace gantry {

/// Captured work that can be launched again and again, with the arguments that it was captured
/// with. It keeps no buffer or module alive. Destroying it does not wait, and what was launched
/// still runs. One thread at a time may use it.
class GANTRY_API Graph {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  Graph() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// Queues the work, after any earlier launch of this graph. The stream must not be captured.
  void launch(StreamRef stream, Where where = Where::current()) const;

  /// The driver's executable graph, which this object still owns.
  [[nodiscard]] CUgraphExec native(Where where = Where::current()) const {
    return state_.require("graph", where).native;
  }

 private:
  friend detail::Access;
  using State = const detail::InContext<CUgraphExec>;
  explicit Graph(detail::Unique<State> state) : state_(std::move(state)) {}

  detail::Unique<State> state_;
};

/// Until `end`, work for the stream is recorded and does not run, whichever library queues it. A
/// scope that is left without `end`, as by an exception, discards it. It belongs to one thread.
class GANTRY_API CaptureScope {
  using Where = detail::Where;

 public:
  /// Throws `ArgumentError` for the legacy default stream, or one that is being captured already.
  [[nodiscard]] explicit CaptureScope(const Stream& stream, Where where = Where::current());
  CaptureScope(const CaptureScope&) = delete;
  CaptureScope& operator=(const CaptureScope&) = delete;
  ~CaptureScope();

  /// Throws `DriverError` if other code has invalidated the capture. The stream is usable after it.
  [[nodiscard]] Graph end(Where where = Where::current());

 private:
  detail::Unique<const detail::StreamState> stream_;  ///< null once it has ended
};

}  // namespace gantry
