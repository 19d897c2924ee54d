#include "dry_run/captures.hpp"

#include <algorithm>
#include <utility>

#include "driver/stream_claims.hpp"
#include "dry_run/exports.hpp"
#include "dry_run/queues.hpp"

using namespace gantry::dry_run;

namespace {

thread_local CUstreamCaptureMode thread_capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

std::shared_ptr<Capture> capture_of(CUstream handle) {
  const Stream& stream = *stream_named(handle);
  require(!gantry::detail::is_legacy(handle) || blocking_capture_in(*stream.context) == nullptr,
          CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  return stream.capture;
}

CUstreamCaptureStatus status_of(const std::shared_ptr<Capture>& capture) {
  if (!capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                              : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

/// Why the capture gives no graph if it ends now.
CUresult fault_of(const Capture& capture) {
  if (capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
      capture.thread != std::this_thread::get_id())
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  if (capture.invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  return capture.streams.front()->depends_on == capture.nodes ? CUDA_SUCCESS
                                                              : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

}  // namespace

void gantry::dry_run::invalidate_capture(Capture& capture, CUresult result) {
  capture.invalidated = true;
  throw DriverFailure{result};
}

void gantry::dry_run::note_unsafe_call() {
  if (thread_capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& capture : driver_state().captures) {
    const bool is_global = capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                           thread_capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    const bool is_this_threads = capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
                                 capture->thread == std::this_thread::get_id();
    if (is_global || is_this_threads) invalidate_capture(*capture);
  }
}

Capture* gantry::dry_run::blocking_capture_in(const Context& context) {
  for (const auto& capture : driver_state().captures) {
    for (const auto& stream : capture->streams) {
      if (stream->is_blocking && stream->context == &context) return capture.get();
    }
  }
  return nullptr;
}

void gantry::dry_run::join_capture(const std::shared_ptr<Stream>& stream, const Event& event) {
  if (stream->capture && stream->capture != event.capture) {
    event.capture->invalidated = true;
    invalidate_capture(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  if (!stream->capture) event.capture->streams.push_back(stream);
  stream->capture = event.capture;
  for (const auto& [id, count] : event.depends_on)
    stream->depends_on[id] = std::max(stream->depends_on[id], count);
}

void gantry::dry_run::end_capture(
    std::shared_ptr<Capture> capture) {  // NOLINT(performance-unnecessary-value-param)
  for (const auto& stream : std::exchange(capture->streams, {})) {
    stream->capture = nullptr;
    stream->depends_on.clear();
  }
  driver_state().captures.erase(capture);
  if (capture->invalidated) driver_state().graphs.live.erase(capture->graph);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return enter(__func__, [&] { std::swap(*mode, thread_capture_mode); });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return enter(__func__, [&] {
    require(!gantry::detail::is_legacy(handle), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    const std::shared_ptr<Stream>& stream = stream_named(handle);
    require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture = std::make_shared<Capture>(
        Capture{driver_state().graphs.add({}), mode, std::this_thread::get_id(), {stream}});
    driver_state().captures.insert(stream->capture);
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return enter(__func__, [&] {
    *graph = nullptr;
    const std::shared_ptr<Capture> capture = capture_of(handle);
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    if (capture->streams.front() != stream_named(handle))
      invalidate_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    const CUresult fault = fault_of(*capture);
    capture->invalidated = fault != CUDA_SUCCESS;
    end_capture(capture);
    require(fault == CUDA_SUCCESS, fault);
    *graph = capture->graph;
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return enter(__func__, [&] { *status = status_of(capture_of(stream)); });
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** dependencies,
                                   size_t* count) {
  return enter(__func__, [&] {
    require(dependencies == nullptr && count == nullptr, CUDA_ERROR_NOT_SUPPORTED);
    const std::shared_ptr<Capture> capture = capture_of(stream);
    *status = status_of(capture);
    if (id != nullptr) *id = reinterpret_cast<std::uintptr_t>(capture.get());
    if (graph != nullptr) *graph = capture ? capture->graph : nullptr;
  });
}
