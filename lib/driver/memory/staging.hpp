#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "driver/api.hpp"

namespace gantry::detail {

class StreamOperation;

/// Pinned memory through which a small upload consumes its source without waiting. The driver does
/// not promise that of an asynchronous copy from pageable memory.
///
/// Each stream has a lane of chunks with a lock of its own, so a stream that is busy holds up no
/// other. An event says when a chunk may be used again. Recording it is a twentieth of the cost of
/// an upload and a launch, so one of Gantry's streams does that only when it leaves the chunk. Any
/// other stream may be gone by then, and records it after each upload.
class Staging {
 public:
  static constexpr std::size_t largest = std::size_t{64} * 1024;

  /// Copies `bytes` into a chunk, and calls `enqueue` with their new address. It waits only if the
  /// stream has a full lane in flight, and then for that stream's oldest upload.
  template <class Enqueue>
  void send(const StreamOperation& call, const void* bytes, std::size_t size, Enqueue enqueue) {
    const std::shared_ptr<StreamChunks> lane = chunks_of(call);
    const std::scoped_lock lock{lane->mutex};
    Chunk& chunk = chunk_for(call, *lane, size);
    enqueue(append(chunk, bytes, size));
    if (!lane->is_gantrys) cover(call, chunk);
  }

  // These two need the context to be current.

  /// Before one of Gantry's streams is destroyed.
  void leave(const Api& api, CUstream stream) noexcept;
  void release(const Api& api) noexcept;

  [[nodiscard]] bool in_use() const noexcept { return !lanes_.empty() || !spare_.empty(); }

 private:
  static constexpr std::size_t longest_lane = 64;

  struct Chunk {
    void* memory = nullptr;
    CUevent copied = nullptr;
    std::size_t used = 0;
    bool is_covered = true;  ///< the event comes after every copy from it
  };

  struct StreamChunks {
    std::mutex mutex;
    bool is_gantrys = false;
    std::deque<Chunk> chunks;  ///< the oldest first
  };

  /// Gantry's stream is known by its handle, and another's by its id, which is never reused.
  enum class KeyKind : std::uint8_t { handle, id, destroyed };
  using Key = std::pair<KeyKind, std::uint64_t>;

  std::shared_ptr<StreamChunks> chunks_of(const StreamOperation& call);
  Chunk& chunk_for(const StreamOperation& call, StreamChunks& lane, std::size_t size);
  Chunk spare_or_new_chunk(const StreamOperation& call, const StreamChunks& own);
  void collect_idle_chunks(const Api& api, const StreamChunks& own);
  static bool is_idle(const Api& api, const Chunk& chunk);
  static const void* append(Chunk& chunk, const void* bytes, std::size_t size);
  static void cover(const StreamOperation& call, Chunk& chunk);

  std::mutex mutex_;  ///< never held while work is queued or waited for
  std::map<Key, std::shared_ptr<StreamChunks>> lanes_;
  std::vector<Chunk> spare_;
  std::uint64_t destroyed_streams_ = 0;
  /// How many chunks to make before looking through all lanes again, which keeps that linear.
  std::size_t allowance_ = 0;
};

}  // namespace gantry::detail
