#include <map>
#include <mutex>

#include "detail/format.hpp"
#include "driver/operation.hpp"

namespace gantry {
namespace detail {
namespace {

using Hold = ContextState::Hold;

DeviceLimits limits_of(Device device, Where where) {
  const auto get = [&](CUdevice_attribute attribute) {
    return static_cast<unsigned>(device.attribute(attribute, where));
  };
  return {
      .grid = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
               get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
      .block = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
      .threads = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .shared_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .multiprocessors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .has_clusters = get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0,
      .has_cooperation = get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0};
}

void let_go(const Api& api, Hold hold, CUcontext context, Device device) noexcept {
  if (hold == Hold::borrowed) return;
  const RelaxedCapture relaxed{api};
  // A reset does not give back a retain, so this is owed even then.
  if (hold == Hold::retained) api.cuDevicePrimaryCtxRelease.insist(device.native());
  if (hold == Hold::created) api.cuCtxDestroy.insist(context);
}

Device device_of(const Call& call, CUcontext context) {
  call(call.api.cuCtxPushCurrent, context);
  CUdevice native = 0;
  const CUresult result = call.api.cuCtxGetDevice(&native);
  call.api.cuCtxPopCurrent.insist(&context);
  if (result != CUDA_SUCCESS) call.fail(result, call.api.cuCtxGetDevice.name);
  int ordinal = 0;
  while (Device{ordinal, call.where}.native() != native) ++ordinal;
  return {ordinal, call.where};
}

/// The context's one state. It takes over the caller's hold, and leaves `hold` as borrowed if so.
Context intern(const Call& call, CUcontext native, Hold& hold) {
  // Never destroyed: contexts in static objects may outlive any other static.
  static auto& mutex = *new std::mutex;
  static auto& states = *new std::map<unsigned long long, std::weak_ptr<ContextState>>;

  unsigned long long id = 0;
  call(call.api.cuCtxGetId, native, &id);
  const std::scoped_lock lock{mutex};
  std::shared_ptr<ContextState> state = states[id].lock();
  if (!state) {
    std::erase_if(states, [](const auto& entry) { return entry.second.expired(); });
    state =
        std::make_shared<ContextState>(call.api, native, id, device_of(call, native), call.where);
    states[id] = state;
  }
  if (state->hold == Hold::borrowed) std::swap(state->hold, hold);
  return Access::make<Context>(std::shared_ptr<const ContextState>{state});
}

/// Interns a context that the caller holds, and gives up whatever hold is left over.
Context take_over(const Call& call, CUcontext native, Hold hold, Device device) {
  try {
    const Context context = intern(call, native, hold);
    let_go(call.api, hold, native, device);
    return context;
  } catch (...) {
    let_go(call.api, hold, native, device);
    throw;
  }
}

}  // namespace

ContextState::ContextState(const Api& driver, CUcontext context, unsigned long long context_id,
                           Device gpu, Where where)
    : api(driver),
      native(context),
      id(context_id),
      device(gpu),
      arch(gpu.arch(where)),
      device_text(text("device {} ({})", gpu.ordinal(), gpu.name(where))),
      limits(limits_of(gpu, where)) {}

ContextState::~ContextState() {
  if (staging.in_use() || is_checking() || pool != nullptr) {
    release_in(*this, [&](const Api&) {
      staging.release(api);
      guards.release(api);
      if (pool != nullptr) api.cuMemPoolDestroy.insist(pool);
    });
  }
  let_go(api, hold, native, device);
}

}  // namespace detail

Context Context::primary(Device device, Where where) {
  const detail::Call call{detail::driver(where), "retaining the primary context", {}, where};
  CUcontext native = nullptr;
  call(call.api.cuDevicePrimaryCtxRetain, &native, device.native());
  return detail::take_over(call, native, detail::Hold::retained, device);
}

Context Context::create(Device device, unsigned flags, Where where) {
  const detail::Call call{detail::driver(where), "creating a context", {}, where};
  CUcontext native = nullptr;
  call(call.api.cuCtxCreate, &native, flags, device.native());
  const Context context = detail::take_over(call, native, detail::Hold::created, device);
  call(call.api.cuCtxPopCurrent, &native);  // creating pushed it
  return context;
}

Context Context::current(Where where) {
  const detail::Call call{detail::driver(where), "borrowing the current context", {}, where};
  CUcontext native = nullptr;
  call(call.api.cuCtxGetCurrent, &native);
  if (native == nullptr) {
    throw DriverError(
        "no context is current on this thread; Context::primary gives the one that "
        "the runtime API uses",
        CUDA_ERROR_INVALID_CONTEXT, call.api.cuCtxGetCurrent.name, where);
  }
  return borrow(native, where);
}

Context Context::borrow(CUcontext context, Where where) {
  if (context == nullptr) throw ArgumentError("cannot borrow a null context", where);
  detail::Hold hold = detail::Hold::borrowed;
  return detail::intern({detail::driver(where), "borrowing a context", {}, where}, context, hold);
}

CUcontext Context::native() const noexcept { return state_->native; }

Device Context::device() const noexcept { return state_->device; }

void Context::synchronize(Where where) const {
  const detail::Operation call{*state_, "waiting for a context", {}, where};
  detail::Recorder::refuse_if_pending(call, *state_, std::nullopt);
  call(call.api.cuCtxSynchronize);
}

void Context::enable_peer_access(const Context& peer, Where where) const {
  if (peer == *this) return;
  const detail::Operation call{*state_, "enabling peer access", {}, where};
  const CUresult result = call.api.cuCtxEnablePeerAccess(peer.native(), 0);
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) return;
  call.fail(result, call.api.cuCtxEnablePeerAccess.name,
            detail::text("from {} to {}; copy_from works without it", state_->device_text,
                         peer.state_->device_text));
}

ContextScope::ContextScope(const Context& context, detail::Where where) : context_(context) {
  // The operation refuses a dead context, and has popped its own push before ours.
  const detail::Call call =
      detail::Operation{detail::state_of(context), "entering a ContextScope", {}, where};
  call(call.api.cuCtxPushCurrent, context.native());
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  detail::state_of(context_).api.cuCtxPopCurrent.insist(&popped);
}

}  // namespace gantry
