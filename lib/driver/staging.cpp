#include "driver/staging.hpp"

#include <cstring>

#include "driver/operation.hpp"

namespace gantry::detail {

const void* Staging::stage(const Call& call, const void* bytes, std::size_t size) {
  if (cursor_ % capacity + size > capacity) cursor_ += capacity - (cursor_ % capacity);
  const auto is_full = [&] {
    return next_ - oldest_ == most_pending ||
           (next_ != oldest_ && cursor_ + size - slots_[oldest_ % most_pending].start > capacity);
  };
  if (memory_ == nullptr || is_full()) {
    const RelaxedCapture relaxed{call.api};
    if (memory_ == nullptr) {
      slots_.resize(most_pending);
      call(call.api.cuMemHostAlloc, &memory_, capacity, 0);
    }
    for (; is_full(); ++oldest_) {
      if (!call.ready(call.api.cuEventQuery, slots_[oldest_ % most_pending].copied)) return nullptr;
    }
  }
  Slot& slot = slots_[next_ % most_pending];
  if (slot.copied == nullptr) call(call.api.cuEventCreate, &slot.copied, CU_EVENT_DISABLE_TIMING);
  slot.start = cursor_;
  return std::memcpy(static_cast<std::byte*>(memory_) + (cursor_ % capacity), bytes, size);
}

void Staging::commit(const Call& call, CUstream stream, std::size_t size) {
  constexpr std::size_t cache_line = 64;
  CUevent copied = slots_[next_++ % most_pending].copied;
  cursor_ += (size + cache_line - 1) / cache_line * cache_line;
  call(call.api.cuEventRecord, copied, stream);
}

void Staging::release(const Api& api) noexcept {
  api.cuMemFreeHost(memory_);
  for (const Slot& slot : slots_) {
    if (slot.copied != nullptr) api.cuEventDestroy(slot.copied);
  }
}

}  // namespace gantry::detail
