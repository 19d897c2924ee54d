#include "dry_run/world.hpp"

using namespace gantry::dry_run;

namespace {

void wait_for(CUstream handle) {
  const Stream* stream = stream_named(handle);
  if (stream != nullptr && stream->capture) {
    stream->capture->invalidated = true;
    throw Failure{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED};
  }
  act_unsafely();
  wait();
}

void wait_for(CUevent handle) {
  require(!world().events.at(handle)->capture, CUDA_ERROR_CAPTURED_EVENT);
  act_unsafely();
  wait();
}

}  // namespace

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned /*flags*/, int priority) {
  return enter(__func__, [&] {
    *stream = world().streams.add({&usable_context(), ++world().last_stream_id, priority});
  });
}

CUresult cuStreamGetPriority(CUstream handle, int* priority) {
  return enter(__func__, [&] {
    *priority = stream_named(handle) != nullptr ? stream_named(handle)->priority : 0;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return enter(__func__, [&] {
    *stream = world().streams.add({&usable_context(), ++world().last_stream_id});
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return enter(__func__, [&] {
    if (const auto& capture = world().streams.at(stream)->capture) capture->capturing = false;
    world().streams.remove(stream);
  });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return enter(__func__, [&] { *context = reinterpret_cast<CUcontext>(&context_of(handle)); });
}

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) {
  return enter(__func__, [&] {
    const Stream* stream = stream_named(handle);
    *id = stream != nullptr ? stream->id : 0;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return enter(__func__, [&] { wait_for(stream); });
}

CUresult cuStreamQuery(CUstream stream) {
  return enter(__func__, [&] { wait_for(stream); });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned /*flags*/) {
  return enter(__func__, [&] {
    // The one queue has the order already. Waiting for a captured event joins its capture.
    const std::shared_ptr<Graph>& capture = world().events.at(event)->capture;
    Stream* stream = stream_named(handle);
    if (stream != nullptr && capture && capture->capturing) stream->capture = capture;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return enter(__func__, [&] {
    *event = world().events.add({&usable_context(), (flags & CU_EVENT_DISABLE_TIMING) == 0});
  });
}

CUresult cuEventDestroy(CUevent event) {
  return enter(__func__, [&] { world().events.remove(event); });
}

CUresult cuEventRecord(CUevent handle, CUstream on) {
  return enter(__func__, [&] {
    Event& event = *world().events.at(handle);
    const Stream* stream = stream_named(on);
    require(event.context == &context_of(on), CUDA_ERROR_INVALID_HANDLE);
    event.recorded = true;
    event.capture = stream != nullptr ? stream->capture : nullptr;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return enter(__func__, [&] { wait_for(event); });
}

CUresult cuEventQuery(CUevent event) {
  return enter(__func__, [&] { wait_for(event); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return enter(__func__, [&] {
    for (CUevent handle : {start, end}) {
      const Event& event = *world().events.at(handle);
      require(event.timing && event.recorded, CUDA_ERROR_INVALID_HANDLE);
    }
    *milliseconds = 0;  // no kernel ran
  });
}
