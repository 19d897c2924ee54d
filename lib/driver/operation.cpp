#include "driver/operation.hpp"

#include "detail/format.hpp"

namespace gantry::detail {

void Operation::require_alive(const ContextState& other) const {
  unsigned long long id = 0;
  const CUresult result = api.cuCtxGetId(other.native, &id);
  if (result == CUDA_SUCCESS
          ? id != other.id
          : result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT) {
    throw DriverError(
        text("{}: its context on {} was reset or destroyed, and everything in it is "
             "gone; get a new Context, and make its modules, streams and buffers again",
             purpose(), other.device_text),
        CUDA_ERROR_CONTEXT_IS_DESTROYED, api.cuCtxGetId.name, where);
  }
  if (result != CUDA_SUCCESS) fail(result, api.cuCtxGetId.name);
}

void Operation::push() {
  require_alive(context);
  (*this)(api.cuCtxPushCurrent, context.native);
  pushed_ = true;
}

void Operation::pop() noexcept {
  CUcontext popped = nullptr;
  api.cuCtxPopCurrent(&popped);
}

bool Operation::owns(StreamRef stream) const {
  if (stream.context_ != nullptr) return stream.context_ == &context;
  if (stream.native_ == nullptr) return true;
  CUcontext owner = nullptr;
  (*this)(api.cuStreamGetCtx, stream.native_, &owner);
  return owner == context.native;
}

void Operation::refuse(StreamRef stream) const {
  std::string device;
  if (stream.context_ != nullptr) {
    device = stream.context_->device_text;
  } else {
    CUcontext owner = nullptr;
    (*this)(api.cuStreamGetCtx, stream.native_, &owner);
    device = state_of(Context::borrow(owner, where)).device_text;
  }
  const bool stale = stream.context_ != nullptr && stream.context_->native == context.native;
  throw ArgumentError(
      text("{}: the stream belongs to {}, on {}; use a stream of this context, on {}", purpose(),
           stale ? "a context that was reset" : "another context", device, context.device_text),
      where);
}

CUgraph Operation::capture_of(CUstream stream) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  (*this)(api.cuStreamGetCaptureInfo, stream, &status, nullptr, &graph, nullptr, nullptr);
  if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
    fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, api.cuStreamGetCaptureInfo.name);
  }
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

CUstream Operation::not_capturing(CUstream stream) const {
  if (capture_of(stream) == nullptr) return stream;
  throw ArgumentError(text("{}: the stream is being captured into a graph, so its work is not "
                           "running and cannot be waited for; end the capture first",
                           purpose()),
                      where);
}

}  // namespace gantry::detail
