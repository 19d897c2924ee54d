#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "driver/api.hpp"

namespace gantry::detail {

class StreamOperation;

/// Pinned memory through which a small upload consumes its source without waiting. The driver does
/// not promise that of an asynchronous copy from pageable memory.
///
/// Each stream fills a chunk of its own, and an event says when the chunk may be used again.
/// Recording it is a twentieth of the cost of an upload and a launch, so one of Gantry's streams
/// does that only when it leaves the chunk. Any other stream may be gone by then, and records it
/// after each upload.
class Staging {
 public:
  static constexpr std::size_t largest = std::size_t{64} * 1024;

  /// Copies `bytes` into a chunk, and calls `enqueue` with their new address. Returns false, having
  /// done nothing, if all are busy: waiting for one could mean waiting for another stream.
  template <class Enqueue>
  bool send(const StreamOperation& call, const void* bytes, std::size_t size, Enqueue enqueue) {
    const std::scoped_lock lock{mutex_};
    Chunk* chunk = chunk_for(call, size);
    if (chunk == nullptr) return false;
    enqueue(append(*chunk, bytes, size));
    if (chunk->owner == nullptr) record(call, *chunk);
    return true;
  }

  // These two need the context to be current.

  /// Before one of Gantry's streams is destroyed.
  void leave(const Api& api, CUstream stream) noexcept;
  void release(const Api& api) noexcept;

  [[nodiscard]] bool in_use() const noexcept { return !chunks_.empty(); }

 private:
  /// Chunks that no stream of Gantry's is filling. Those that are may be idle for ever.
  static constexpr std::ptrdiff_t most_pending = 64;

  struct Chunk {
    void* memory = nullptr;
    CUevent copied = nullptr;
    std::size_t used = 0;
    CUstream owner = nullptr;            ///< Gantry's stream that is filling it
    std::optional<std::uint64_t> guest;  ///< or the id of another; unlike a handle, never reused
    bool covered = true;                 ///< the event comes after every copy from it
  };

  Chunk* chunk_for(const StreamOperation& call, std::size_t size);
  Chunk* idle_chunk(const StreamOperation& call);
  static const void* append(Chunk& chunk, const void* bytes, std::size_t size);
  static void record(const StreamOperation& call, Chunk& chunk);

  std::mutex mutex_;
  std::vector<Chunk> chunks_;
};

}  // namespace gantry::detail
