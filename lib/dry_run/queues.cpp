#include "dry_run/queues.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "driver/stream_claims.hpp"
#include "dry_run/captures.hpp"

namespace gantry::dry_run {
namespace {

const std::shared_ptr<Stream>& default_stream(Context& context, std::thread::id thread) {
  std::shared_ptr<Stream>& stream = context.default_streams[thread];
  if (!stream)
    stream = std::make_shared<Stream>(Stream{&context, ++driver_state().last_stream_id, true});
  return stream;
}

Mark end_of(const std::shared_ptr<Stream>& stream) {
  return {stream, stream->started + stream->queue.size()};
}

/// The legacy stream and the blocking streams of its context wait for each other.
void add_implicit_waits(const std::shared_ptr<Stream>& stream, std::vector<Mark>& after) {
  if (!stream->is_blocking) return;
  const std::shared_ptr<Stream>& legacy = default_stream(*stream->context, {});
  if (stream != legacy) {
    if (!legacy->queue.empty()) after.push_back(end_of(legacy));
    return;
  }
  for (const auto& [id, other] : driver_state().busy_streams) {
    if (other != stream && other->is_blocking && other->context == stream->context)
      after.push_back(end_of(other));
  }
}

void run_task(Context& context, const Task& task) {
  if (!task.work || context.fault != CUDA_SUCCESS) return;
  const std::uint64_t outer = std::exchange(driver_state().running_task, task.number);
  try {
    task.work();
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "gantry dry run: a stand-in threw: %s\n", error.what()));
    context.fault = CUDA_ERROR_LAUNCH_FAILED;
  } catch (...) {
    context.fault = CUDA_ERROR_LAUNCH_FAILED;
  }
  driver_state().running_task = outer;
}

}  // namespace

const std::shared_ptr<Stream>& stream_named(CUstream handle) {
  if (detail::is_legacy(handle)) return default_stream(usable_context(), {});
  if (handle == CU_STREAM_PER_THREAD) {
    require(usable_context().primary == nullptr, CUDA_ERROR_INVALID_HANDLE);
    return default_stream(usable_context(), std::this_thread::get_id());
  }
  const std::shared_ptr<Stream>& stream = driver_state().streams.at(handle);
  usable_context(reinterpret_cast<CUcontext>(stream->context));
  return stream;
}

const std::shared_ptr<Stream>& use_stream(CUstream handle) {
  const std::shared_ptr<Stream>& stream = stream_named(handle);
  if (!detail::is_legacy(handle)) return stream;
  if (Capture* capture = blocking_capture_in(*stream->context))
    invalidate_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  return stream;
}

Mark enqueue(const std::shared_ptr<Stream>& stream, Work work, std::vector<Mark> after) {
  constexpr std::size_t deepest_queue = 4096;
  add_implicit_waits(stream, after);
  std::erase_if(after, is_reached);
  if (!work && after.empty()) return end_of(stream);
  stream->queue.push_back({std::move(work), std::move(after), ++driver_state().last_task});
  driver_state().busy_streams[stream->id] = stream;
  Mark mark = end_of(stream);
  if (stream->queue.size() > deepest_queue) run_to(mark);
  return mark;
}

void submit(CUstream handle, Work work) {
  const std::shared_ptr<Stream>& stream = use_stream(handle);
  if (!stream->capture) {
    enqueue(stream, std::move(work));
    return;
  }
  Capture& capture = *stream->capture;
  require(!capture.invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  driver_state().graphs.at(capture.graph)->nodes.push_back({std::move(work)});
  stream->depends_on[stream->id] = ++capture.nodes[stream->id];
}

void run_to(const Mark& mark) {
  Stream& stream = *mark.stream;
  while (!is_reached(mark)) {
    // A stand-in may wait too, so the queue is looked at afresh after anything has run.
    if (std::vector<Mark>& after = stream.queue.front().after; !after.empty()) {
      const Mark earlier = after.back();
      if (is_reached(earlier)) after.pop_back();
      run_to(earlier);
      continue;
    }
    const Task task = std::move(stream.queue.front());
    stream.queue.pop_front();
    ++stream.started;
    if (stream.queue.empty()) driver_state().busy_streams.erase(stream.id);
    run_task(stream.context->root(), task);
    if (driver_state().busy_streams.empty()) driver_state().freed_storage.clear();
  }
}

void wait_for_stream(CUstream handle) {
  const Mark end = enqueue(use_stream(handle), {});
  run_to(end);
  usable_context(reinterpret_cast<CUcontext>(end.stream->context));
}

void finish_queued_work() {
  while (!driver_state().busy_streams.empty()) {
    std::map<std::uint64_t, Mark, std::greater<>> ends;
    for (const auto& [id, stream] : driver_state().busy_streams)
      ends[stream->queue.back().number] = end_of(stream);
    for (const auto& [number, end] : ends) run_to(end);
  }
}

void wait() {
  finish_queued_work();
  usable_context();
}

}  // namespace gantry::dry_run
