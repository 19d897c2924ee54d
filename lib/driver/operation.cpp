#include "driver/operation.hpp"

#include "detail/format.hpp"

namespace gantry::detail {

void Operation::refuse_dead(const ContextState& dead, CUresult result) const {
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_CONTEXT_IS_DESTROYED &&
      result != CUDA_ERROR_INVALID_CONTEXT) {
    fail(result, api.cuCtxGetId.name);
  }
  throw DriverError(
      str_format("{}: its context on {} was reset or destroyed, and everything in it is "
                 "gone; get a new Context, and make its modules, streams and buffers again",
                 purpose(), dead.device_text),
      CUDA_ERROR_CONTEXT_IS_DESTROYED, api.cuCtxGetId.name, where);
}

void Operation::make_current() const {
  if (!relaxed_) relaxed_.emplace(api);
  CUcontext current = nullptr;
  (*this)(api.cuCtxGetCurrent, &current);
  if (current == context.native) return;
  (*this)(api.cuCtxPushCurrent, context.native);
  pushed_ = true;
}

bool Operation::owns(StreamRef stream) const {
  if (stream.context_ != nullptr) return stream.context_->shares_with(context);
  if (is_default(stream.native_)) return true;
  CUcontext root = nullptr;
  const CUresult result = find_root_context(api, stream.native_, root);
  if (result != CUDA_SUCCESS) fail(result, api.cuStreamGetCtx.name);
  return root == context.root.native;
}

Context Operation::context_of(StreamRef stream) const {
  CUcontext owner = stream.context_ != nullptr ? stream.context_->native : context.native;
  if (stream.context_ == nullptr && !is_default(stream.native_))
    (*this)(api.cuStreamGetCtx, stream.native_, &owner);
  return Context::borrow(owner, where);
}

void StreamOperation::check_foreign(StreamRef on) const {
  if (is_default(stream)) make_current();
  if (owns(on)) {
    // This fails, harmlessly, where any other use of the legacy stream would spoil a capture.
    if (is_legacy(stream)) static_cast<void>(capture());
    return;
  }
  const ContextState* known = known_context(on);
  const std::string device =
      known != nullptr ? known->device_text : state_of(context_of(on)).device_text;
  const bool stale = known != nullptr && known->root.native == context.root.native;
  throw ArgumentError(
      str_format("{}: the stream belongs to {}, on {}; use a stream of this context, on {}",
                 purpose(), stale ? "a context that was reset" : "another context", device,
                 context.device_text),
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
  throw ArgumentError(
      str_format("{}: the stream is being captured into a graph, so its work is not "
                 "running and cannot be waited for; end the capture first",
                 purpose()),
      where);
}

void StreamOperation::wait() const try {
  make_current();
  (*this)(api.cuStreamSynchronize, stream);
} catch (const DriverError&) {
  // A copy may still be queued for memory that the caller is about to free.
  release_in(context, capture_safe_synchronize);
  throw;
}

}  // namespace gantry::detail
