#include "driver/operation.hpp"

#include "detail/format.hpp"

namespace gantry::detail {
namespace {

CUcontext context_of(const Call& call, CUstream stream) {
  CUcontext owner = nullptr;
  call(call.api.cuStreamGetCtx, stream, &owner);
  return owner;
}

}  // namespace

void Operation::refuse_dead(const ContextState& dead, CUresult result) const {
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_CONTEXT_IS_DESTROYED &&
      result != CUDA_ERROR_INVALID_CONTEXT) {
    fail(result, api.cuCtxGetId.name);
  }
  throw DriverError(text("{}: its context on {} was reset or destroyed, and everything in it is "
                         "gone; get a new Context, and make its modules, streams and buffers again",
                         purpose(), dead.device_text),
                    CUDA_ERROR_CONTEXT_IS_DESTROYED, api.cuCtxGetId.name, where);
}

void Operation::make_current() const {
  CUcontext current = nullptr;
  (*this)(api.cuCtxGetCurrent, &current);
  if (current == context.native) return;
  (*this)(api.cuCtxPushCurrent, context.native);
  pushed_ = true;
}

bool Operation::owns(StreamRef stream) const {
  if (stream.context_ != nullptr) return stream.context_ == &context;
  return is_default(stream.native_) || context_of(*this, stream.native_) == context.native;
}

void StreamOperation::check_foreign(StreamRef on) const {
  if (is_default(stream)) make_current();
  if (owns(on)) return;
  const ContextState* known = known_context(on);
  const std::string device =
      known != nullptr ? known->device_text
                       : state_of(Context::borrow(context_of(*this, stream), where)).device_text;
  const bool stale = known != nullptr && known->native == context.native;
  throw ArgumentError(
      text("{}: the stream belongs to {}, on {}; use a stream of this context, on {}", purpose(),
           stale ? "a context that was reset" : "another context", device, context.device_text),
      where);
}

CUgraph StreamOperation::capture() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  on_stream(api.cuStreamGetCaptureInfo, stream, &status, nullptr, &graph, nullptr, nullptr);
  if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
    fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, api.cuStreamGetCaptureInfo.name);
  }
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

void StreamOperation::refuse_capture() const {
  if (capture() == nullptr) return;
  throw ArgumentError(text("{}: the stream is being captured into a graph, so its work is not "
                           "running and cannot be waited for; end the capture first",
                           purpose()),
                      where);
}

void StreamOperation::wait() const try {
  make_current();
  const RelaxedCapture relaxed{api};
  (*this)(api.cuStreamSynchronize, stream);
} catch (const DriverError&) {
  // A copy may still be queued for memory that the caller is about to free.
  release_in(context, wait_without_harm);
  throw;
}

}  // namespace gantry::detail
