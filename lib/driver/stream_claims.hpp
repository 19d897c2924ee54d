#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>

#include <cuda.h>

#include <gantry/detail/where.hpp>

namespace gantry::detail {

class ContextState;
struct Call;

/// These stand for a stream of whichever context is current.
inline bool is_default(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

inline bool is_legacy(CUstream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY; }

/// Which of a context's streams have calls pending in a batch. Every launch asks, so it is a hash
/// table that is read without a lock, and what a batch writes lies apart from what the launches on
/// other streams read.
class StreamClaims {
 public:
  static constexpr std::size_t cache_line = 64;

  /// The batches of one stream share a slot. A slot is reused, but never unlinked.
  struct alignas(cache_line) Slot {  // NOLINT(clang-analyzer-optin.performance.Padding)
    std::atomic<CUstream> stream{nullptr};
    std::atomic<const ContextState*> context{nullptr};
    Slot* next = nullptr;
    std::size_t batches = 0;  ///< under the mutex

    alignas(cache_line) std::atomic<bool> is_pending{false};
    std::atomic<Where> first_call{};
    std::atomic<std::thread::id> thread{};
  };

  /// For a new batch, which must `leave` it.
  Slot& join(const ContextState& context, CUstream stream);
  void leave(Slot& slot) noexcept;

  /// Marks the stream, at a batch's first call. Throws if another batch has.
  void claim(Slot& slot, Where where) const;
  static void release(Slot& slot) noexcept {
    slot.is_pending.store(false, std::memory_order_release);
  }

  /// False only if `refuse_if_pending` would not throw.
  [[nodiscard]] bool may_be_pending(CUstream stream) const noexcept {
    const Slot* slot = buckets_[bucket_of(stream)].load(std::memory_order_acquire);
    for (; slot != nullptr; slot = slot->next) {
      if (slot->stream.load(std::memory_order_relaxed) == canonical(stream) &&
          slot->is_pending.load(std::memory_order_relaxed))
        return true;
    }
    return false;
  }

  /// Throws if a batch has calls pending for the stream.
  void refuse_if_pending(const Call& call, const ContextState& context, CUstream stream) const;

  /// Throws if this thread has calls pending for any stream of the context.
  void refuse_if_thread_has_any(const Call& call, const ContextState& context) const;

 private:
  static constexpr unsigned bucket_bits = 8;

  static CUstream canonical(CUstream stream) { return is_legacy(stream) ? nullptr : stream; }

  /// The default streams all fall into the first.
  static std::size_t bucket_of(CUstream stream) {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    const std::uint64_t bits = reinterpret_cast<std::uintptr_t>(stream) >> 2U;
    return static_cast<std::size_t>((bits * odd) >> (64 - bucket_bits));
  }

  std::array<std::atomic<Slot*>, std::size_t{1} << bucket_bits> buckets_{};
  mutable std::mutex mutex_;
  std::deque<Slot> slots_;
};

}  // namespace gantry::detail
