#include "driver/memory/pool_uses.hpp"

#include "detail/format.hpp"
#include "driver/stream_claims.hpp"
#include "driver/warning.hpp"

namespace gantry::detail {

void PoolUses::add(std::uint64_t address, std::size_t bytes, CUstream stream, Where made_at) {
  // The legacy stream is ordered with others without any event.
  if (is_legacy(stream)) return;
  const std::scoped_lock lock{mutex_};
  buffers_[address] = {bytes, stream, made_at};
}

void PoolUses::note_use(std::uint64_t address, CUstream stream, Where where) {
  const std::scoped_lock lock{mutex_};
  const auto next = buffers_.upper_bound(address);
  if (next == buffers_.begin() || is_legacy(stream)) return;
  const auto& [start, buffer] = *std::prev(next);
  if (address - start < buffer.bytes && stream != buffer.stream) unordered_[stream][start] = where;
}

void PoolUses::note_order(CUstream stream) {
  const std::scoped_lock lock{mutex_};
  unordered_.erase(stream);
}

void PoolUses::note_order_of_all() {
  const std::scoped_lock lock{mutex_};
  unordered_.clear();
}

void PoolUses::remove(std::uint64_t address, bool warns) noexcept {
  const std::scoped_lock lock{mutex_};
  const auto buffer = buffers_.extract(address);
  if (!buffer) return;
  for (auto& [stream, uses] : unordered_) {
    const auto use = uses.extract(address);
    if (!use || !warns) continue;
    warn_once(use.mapped(),
              str_format("the pool buffer of {} made at {}", counted(buffer.mapped().bytes, "byte"),
                         place_text(buffer.mapped().made_at)),
              "is used here on another stream than its own, and is then destroyed with no wait "
              "for that stream; its own stream may reuse the memory too soon, so have it wait for "
              "an event, or allocate from the context");
  }
  std::erase_if(unordered_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace gantry::detail
