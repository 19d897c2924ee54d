#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "driver/failure.hpp"

namespace gantry::detail {

/// A ring of pinned memory, through which a small upload consumes its source without waiting.
/// The driver does not promise that of an asynchronous copy from pageable memory.
class Staging {
 public:
  static constexpr std::size_t largest = std::size_t{64} * 1024;

  /// Copies `bytes` into the ring, and calls `enqueue` with their new address. Returns false,
  /// having done nothing, if the ring is full: waiting for room could mean waiting for another
  /// stream.
  template <class Enqueue>
  bool send(const Call& call, CUstream stream, const void* bytes, std::size_t size,
            Enqueue enqueue) {
    const std::scoped_lock lock{mutex_};
    const void* staged = stage(call, bytes, size);
    if (staged == nullptr) return false;
    enqueue(staged);
    commit(call, stream, size);
    return true;
  }

  [[nodiscard]] bool in_use() const noexcept { return memory_ != nullptr; }

  /// The context must be current.
  void release(const Api& api) noexcept;

 private:
  static constexpr std::size_t capacity = 8 * largest;
  static constexpr std::size_t most_pending = 1024;

  struct Slot {
    CUevent copied = nullptr;
    std::uint64_t start = 0;
  };

  const void* stage(const Call& call, const void* bytes, std::size_t size);
  void commit(const Call& call, CUstream stream, std::size_t size);

  std::mutex mutex_;
  void* memory_ = nullptr;
  std::vector<Slot> slots_;
  // These only grow, and are taken modulo the size of the slots or of the memory.
  std::uint64_t oldest_ = 0;
  std::uint64_t next_ = 0;
  std::uint64_t cursor_ = 0;
};

}  // namespace gantry::detail
