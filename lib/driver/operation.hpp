#pragma once

#include <memory>
#include <string_view>

#include <gantry/driver/stream.hpp>

#include "driver/context_state.hpp"

namespace gantry::detail {

/// Driver calls in a context, which is current while this lives. Throws if the context is gone.
class Operation : public Call {
 public:
  Operation(const ContextState& in, const char* doing, std::string_view to, Where caller)
      : Call{in.api, doing, to, caller, &in.launches}, context(in) {
    // One call shows both that the context is current and that it has not been reset.
    unsigned long long current = 0;
    if (api.cuCtxGetId(nullptr, &current) != CUDA_SUCCESS || current != in.id) push();
  }
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation() {
    if (pushed_) pop();
  }

  /// Refuses a stream of another context, on which the driver would carry on in silence.
  [[nodiscard]] CUstream own(StreamRef stream) const {
    if (stream.context_ != &context && !owns(stream)) [[unlikely]]
      refuse(stream);
    return stream.native_;
  }

  [[nodiscard]] bool owns(StreamRef stream) const;

  /// The graph that the stream is being captured into; null if none.
  [[nodiscard]] CUgraph capture_of(CUstream stream) const;

  /// Refuses to go on to a wait, with which the driver would spoil a capture of the stream.
  [[nodiscard]] CUstream not_capturing(CUstream stream) const;

  /// Throws if a context was reset or destroyed. The operation's own has been checked.
  void require_alive(const ContextState& other) const;

  const ContextState& context;

 private:
  void push();
  void pop() noexcept;
  [[noreturn]] void refuse(StreamRef stream) const;

  bool pushed_ = false;
};

/// Lets this thread allocate, free and query while a stream is being captured. In the other modes
/// the driver answers such calls by invalidating the capture.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Api& api)
      : api_(api), swapped_(api.cuThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS) {}
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() {
    if (swapped_) api_.cuThreadExchangeStreamCaptureMode(&mode_);
  }

 private:
  const Api& api_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool swapped_;
};

/// Runs a destructor's driver calls in their context. After a reset, a fault, a fork or the
/// driver's shutdown it runs nothing: the handles are dead, and may be another object's by now.
///
/// Freeing memory and unloading a module wait for the context's queued work inside the driver, as
/// the GPU tests confirm. An explicit wait is no option: it would invalidate any capture.
template <class Release>
void release_in(const ContextState& context, Release release) noexcept {
  const Api& api = context.api;
  unsigned long long id = 0;
  if (api.cuCtxGetId(context.native, &id) != CUDA_SUCCESS || id != context.id ||
      api.cuCtxPushCurrent(context.native) != CUDA_SUCCESS) {
    return;
  }
  {
    const RelaxedCapture relaxed{api};
    release(api);
  }
  CUcontext popped = nullptr;
  api.cuCtxPopCurrent(&popped);
}

/// An empty holder for a stream, an event or a module. Once filled, it destroys what it holds.
template <class Native, class Destroy>
std::shared_ptr<InContext<Native>> make_owner(const Context& context, const Destroy& destroy) {
  return {new InContext<Native>{context, nullptr}, [destroy](InContext<Native>* owner) {
            if (owner->native != nullptr) {
              release_in(state_of(owner->context), [&](const Api&) { destroy(owner->native); });
            }
            delete owner;
          }};
}

}  // namespace gantry::detail
