#include "driver/stream_claims.hpp"

#include "detail/format.hpp"
#include "driver/context_state.hpp"
#include "driver/failure.hpp"

namespace gantry::detail {
namespace {

using ClaimSlot = StreamClaims::Slot;

[[noreturn]] void refuse_out_of_order(const Call& call, const ClaimSlot& slot,
                                      std::string_view stream) {
  const Where first = slot.first_call;
  throw ArgumentError(str_format("{}: a batch has calls pending for {}, the first from {}:{}, "
                                 "and this would overtake them; submit the batch first",
                                 call.purpose(), stream, first.file_name(), first.line()),
                      call.where);
}

bool is_this_threads(const ClaimSlot& slot) { return slot.thread == std::this_thread::get_id(); }

}  // namespace

ClaimSlot& StreamClaims::join(const ContextState& context, CUstream stream) {
  const std::scoped_lock lock{mutex_};
  std::atomic<Slot*>& bucket = buckets_[bucket_of(stream)];
  Slot* unused = nullptr;
  for (Slot* slot = bucket; slot != nullptr; slot = slot->next) {
    if (slot->batches == 0) {
      unused = slot;
    } else if (slot->stream == canonical(stream) && slot->context == &context &&
               stream != CU_STREAM_PER_THREAD) {  // that handle is another stream on each thread
      ++slot->batches;
      return *slot;
    }
  }
  if (unused == nullptr) {
    unused = &slots_.emplace_back();
    unused->next = bucket;
    bucket = unused;
  }
  unused->stream = canonical(stream);
  unused->context = &context;
  unused->batches = 1;
  return *unused;
}

void StreamClaims::leave(Slot& slot) noexcept {
  const std::scoped_lock lock{mutex_};
  --slot.batches;
}

void StreamClaims::claim(Slot& slot, Where where) const {
  const ContextState& context = *slot.context;
  const Call call{context.api, "recording in a second batch", {}, where};
  refuse_if_pending(call, context, slot.stream);
  slot.first_call.store(where, std::memory_order_relaxed);
  slot.thread.store(std::this_thread::get_id(), std::memory_order_relaxed);
  if (slot.is_pending.exchange(true)) refuse_out_of_order(call, slot, "this stream");
}

void StreamClaims::refuse_if_pending(const Call& call, const ContextState& context,
                                     CUstream stream) const {
  for (const Slot* slot = buckets_[bucket_of(stream)]; slot != nullptr; slot = slot->next) {
    // The stream is read again, since the slot may have gone to another in between.
    if (slot->stream != canonical(stream) || !slot->is_pending || slot->stream != canonical(stream))
      continue;
    if (is_default(stream) && slot->context != &context) continue;
    if (stream == CU_STREAM_PER_THREAD && !is_this_threads(*slot)) continue;
    refuse_out_of_order(call, *slot, "this stream");
  }
}

void StreamClaims::refuse_if_thread_has_any(const Call& call, const ContextState& context) const {
  const std::scoped_lock lock{mutex_};
  for (const Slot& slot : slots_) {
    const bool is_covered = !context.is_green() || slot.context == &context;
    if (slot.is_pending && is_covered && is_this_threads(slot))
      refuse_out_of_order(call, slot, "a stream of it");
  }
}

}  // namespace gantry::detail
