#include "driver/recorder.hpp"

#include <mutex>

#include "detail/format.hpp"

namespace gantry::detail {
namespace {

struct Recorders {
  std::mutex mutex;
  std::vector<Recorder*> all;
  std::atomic<std::uint64_t> retirements{0};
};

/// Never destroyed: buffers in static objects may outlive any other static.
Recorders& recorders() {
  static auto& instance = *new Recorders;
  return instance;
}

CUstream by_one_name(CUstream stream) { return stream == CU_STREAM_LEGACY ? nullptr : stream; }

}  // namespace

Recorder::Recorder(const ContextState& in, CUstream on) : context(in), stream(on) {
  const std::scoped_lock lock{recorders().mutex};
  recorders().all.push_back(this);
}

Recorder::~Recorder() {
  const std::scoped_lock lock{recorders().mutex};
  std::erase(recorders().all, this);
}

void Recorder::refuse_context(const ContextState& other, std::string_view subject,
                              Where where) const {
  throw ArgumentError(text("{} belongs to another context, on {}, than the batch's stream, on {}",
                           subject, other.device_text, context.device_text),
                      where);
}

void Recorder::refuse_if_pending(const Call& call, const ContextState& context,
                                 std::optional<CUstream> stream) {
  const std::scoped_lock lock{recorders().mutex};
  for (const Recorder* batch : recorders().all) {
    if (&batch->context != &context || batch->phase_ != Phase::recording) continue;
    if (stream && by_one_name(batch->stream) != by_one_name(*stream)) continue;
    if ((!stream || *stream == CU_STREAM_PER_THREAD) &&
        batch->opened_by_.load() != std::this_thread::get_id())
      continue;
    const Where first = batch->opened_at_;
    throw ArgumentError(text("{}: a batch has calls pending for {}, the first from {}:{}, "
                             "and this would overtake them; submit the batch first",
                             call.purpose(), stream ? "this stream" : "a stream of it",
                             first.file_name(), first.line()),
                        call.where);
  }
}

void Recorder::retire(
    std::shared_ptr<const void> object) noexcept {  // NOLINT(performance-unnecessary-value-param)
  const std::scoped_lock lock{recorders().mutex};
  ++recorders().retirements;
  for (Recorder* batch : recorders().all) {
    // In this order, a batch that is closing either sees the flag or is seen to be idle.
    batch->keeps_any_ = true;
    if (batch->phase_ != Phase::idle) batch->kept_.push_back(object);
  }
}

std::uint64_t Recorder::retirements() {
  return recorders().retirements.load(std::memory_order_relaxed);
}

void Recorder::open(Where where) {
  if (context.pending_batches.load(std::memory_order_relaxed) != 0) {
    refuse_if_pending({context.api, "recording in a second batch", {}, where}, context, stream);
  }
  opened_at_.store(where, std::memory_order_relaxed);
  opened_by_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  phase_.store(Phase::recording, std::memory_order_release);
  ++context.pending_batches;
}

void Recorder::unblock() noexcept {
  if (phase_.load(std::memory_order_relaxed) != Phase::recording) return;
  phase_.store(Phase::submitting, std::memory_order_release);
  --context.pending_batches;
}

void Recorder::close() noexcept {
  unblock();
  phase_ = Phase::idle;
  if (!keeps_any_) return;
  std::vector<std::shared_ptr<const void>>
      released;  // after the lock, since they may retire others
  const std::scoped_lock lock{recorders().mutex};
  keeps_any_ = false;
  released.swap(kept_);
  if (!released.empty()) ++recorders().retirements;
}

}  // namespace gantry::detail
