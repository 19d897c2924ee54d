#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include <gantry/driver/stream.hpp>

#include "driver/context_state.hpp"
#include "driver/failure.hpp"

namespace gantry::detail {

/// Lets this thread allocate, free, query and wait while a stream is being captured. In the other
/// modes the driver answers such calls by invalidating the capture, whichever thread began it.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Api& api)
      : api_(api),
        swapped_(api.cuThreadExchangeStreamCaptureMode.retry_cleanup(&mode_) == CUDA_SUCCESS) {}
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() {
    if (swapped_) api_.cuThreadExchangeStreamCaptureMode.retry_cleanup(&mode_);
  }

 private:
  const Api& api_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool swapped_;
};

/// Driver calls in a context, which is current while this lives, with the thread's capture mode
/// relaxed. Throws if the context is gone.
class Operation : public Call {
 public:
  Operation(const ContextState& in, const char* doing, std::string_view to, Where caller)
      : Operation({in.api, doing, to, caller, &in.services.launches}, in) {
    make_current();
  }
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation() {
    CUcontext popped = nullptr;
    if (pushed_) api.cuCtxPopCurrent.retry_cleanup(&popped);
  }

  /// Throws if a context was reset or destroyed. The operation's own has been checked.
  void require_alive(const ContextState& other) const {
    unsigned long long id = 0;
    const CUresult result = api.cuCtxGetId(other.native, &id);
    if (result != CUDA_SUCCESS || id != other.id) [[unlikely]]
      refuse_dead(other, result);
  }

  void make_current() const;

  /// Whether the stream can run this context's work.
  [[nodiscard]] bool owns(StreamRef stream) const;

  /// The context whose multiprocessors a stream that this owns runs on.
  [[nodiscard]] Context context_of(StreamRef stream) const;

  /// Null if only the driver knows.
  static const ContextState* known_context(StreamRef stream) { return stream.context_; }
  static StreamRef stream_in(const ContextState& context, CUstream native) {
    StreamRef stream{native};
    stream.context_ = &context;
    return stream;
  }

  const ContextState& context;

 protected:
  Operation(const Call& call, const ContextState& in) : Call(call), context(in) {
    require_alive(in);
  }

 private:
  [[noreturn]] void refuse_dead(const ContextState& dead, CUresult result) const;

  mutable std::optional<RelaxedCapture> relaxed_;
  mutable bool pushed_ = false;
};

inline bool streams_carry_context(const Api& api) { return api.info.version >= 13000; }

/// Finds the context that owns a stream's memory and kernels: for a green one, the primary context.
inline CUresult find_root_context(const Api& api, CUstream stream, CUcontext& root) {
  CUgreenCtx green = nullptr;
  return api.stream_contexts ? api.stream_contexts(stream, &root, &green)
                             : api.cuStreamGetCtx(stream, &root);
}

/// Whether work may be queued on the stream for real: it is not being captured, nor is it the
/// legacy stream while a blocking stream is. A default stream needs its context to be current.
inline bool is_outside_capture(const Api& api, CUstream stream) noexcept {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return api.cuStreamGetCaptureInfo(stream, &status, nullptr, nullptr, nullptr, nullptr) ==
             CUDA_SUCCESS &&
         status == CU_STREAM_CAPTURE_STATUS_NONE;
}

/// Work for one stream. It refuses a stream of another context, on which the driver would carry on
/// in silence. Its `context` is the stream's own, if that is known to be a green one.
///
/// The driver takes the context from a stream that is not a default one, and a push and a pop would
/// add 3% to a launch, so here the context is current only once `make_current` is called. cuda.h
/// promises this only for some launches: it is relied on from the driver version that it was tested
/// with, and a call that complains is made again in the context.
class StreamOperation : public Operation {
 public:
  StreamOperation(const ContextState& in, const char* doing, std::string_view to, StreamRef on,
                  Where caller)
      : Operation({in.api, doing, to, caller, &in.services.launches}, context_for(in, on)),
        stream(on.native()),
        is_gantrys(known_context(on) == &context && !is_default(stream)) {
    if (!streams_carry_context(api)) make_current();
    if (!is_gantrys) check_foreign(on);
    if (context.services.claims.may_be_pending(stream))
      context.services.claims.refuse_if_pending(*this, context, stream);
  }

  /// Calls a function that is given the stream.
  template <class... Params>
  void on_stream(const DriverFunction<CUresult(CUDAAPI*)(Params...)>& function,
                 std::type_identity_t<Params>... arguments) const {
    const auto attempt = [&] { return function(arguments...); };
    handle_result(attempt(), function.name, attempt);
  }

  /// Deals with the result of such a call, which `attempt` makes again.
  template <class Attempt>
  void handle_result(CUresult result, const char* function, Attempt attempt) const {
    if (result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_INVALID_HANDLE) {
      make_current();
      result = attempt();
    }
    if (result != CUDA_SUCCESS) fail(result, function);
  }

  /// The graph that the stream is being captured into; null if none.
  [[nodiscard]] CUgraph capture() const;

  /// Refuses to go on to a wait, with which the driver would spoil a capture of the stream.
  void refuse_capture() const;

  /// Waits for the stream, whatever other streams are being captured.
  void wait() const;

  // These two tell the checked mode what the program does, as `PoolUses` needs it.
  void note_use(std::uint64_t address) const {
    if (is_checking()) context.services.pool_uses.note_use(address, stream, where);
  }
  void note_order() const {
    if (is_checking()) context.services.pool_uses.note_order(stream);
  }

  CUstream stream;
  bool is_gantrys;  ///< a `Stream`, whose end Gantry will see

 private:
  static const ContextState& context_for(const ContextState& in, StreamRef on) {
    const ContextState* known = known_context(on);
    return known != nullptr && known->shares_with(in) ? *known : in;
  }

  void check_foreign(StreamRef on) const;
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
  if (api.cuCtxGetId.retry_cleanup(context.native, &id) != CUDA_SUCCESS || id != context.id ||
      api.cuCtxPushCurrent.retry_cleanup(context.native) != CUDA_SUCCESS)
    return;
  {
    const RelaxedCapture relaxed{api};
    release(api);
  }
  CUcontext popped = nullptr;
  api.cuCtxPopCurrent.retry_cleanup(&popped);
}

struct DriverResult {
  CUresult result;
  const char* function;
};

/// Waits for the current context's queued work as freeing memory does, which invalidates no
/// capture once the thread's mode is relaxed.
DriverResult capture_safe_synchronize(const Api& api) noexcept;

/// Copies an empty holder for a stream, an event or a module. Once filled, it destroys what it
/// holds.
template <class Holder, class Destroy>
std::shared_ptr<Holder> make_owner(const Holder& empty, Destroy destroy) {
  return {new Holder{empty}, [destroy](Holder* owner) {
            if (owner->native != nullptr) {
              release_in(state_of(owner->context), [&](const Api&) { destroy(owner->native); });
            }
            delete owner;
          }};
}

}  // namespace gantry::detail
