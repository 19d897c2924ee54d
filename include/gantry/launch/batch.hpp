#pragma once

#include <gantry/driver/stream.hpp>

namespace gantry {

/// Takes launches, uploads, copies and fills in place of a stream, and queues them together. When
/// the same kernels come again, it replays them as a CUDA graph with only the changes made.
///
/// Each call is checked, and its arguments and bytes are copied, at once. While calls are pending,
/// any other Gantry work on the stream throws, and a Gantry object that they use lasts until
/// they are submitted. Those never submitted are discarded. One thread at a time may use a batch.
class GANTRY_API Batch {
  using Where = detail::Where;

 public:
  explicit Batch(const Stream& stream, Where where = Where::current());
  /// For another's stream, which must outlive it.
  Batch(const Context& context, StreamRef stream, Where where = Where::current());

  /// Has the effect of making the pending calls on the stream now. None is pending afterwards, even
  /// if it throws.
  void submit(Where where = Where::current());

  /// Forgets the pending calls.
  void discard() noexcept;

  /// Whether no call is pending.
  [[nodiscard]] bool empty() const noexcept;

 private:
  friend detail::Access;
  detail::Unique<const detail::Recorder> state_;
};

}  // namespace gantry
