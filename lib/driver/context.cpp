#include <map>
#include <mutex>

#include "detail/format.hpp"
#include "driver/green.hpp"
#include "driver/operation.hpp"

namespace gantry {
namespace detail {
namespace {

using Ownership = ContextState::Ownership;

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
      .multiprocessor_shared_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .multiprocessors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .has_clusters = get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0,
      .has_cooperation = get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0};
}

/// A reference to a context that must be given up, unless a state takes it over.
struct ContextReference {
  void release(const Api& api) const noexcept {
    if (ownership == Ownership::borrowed) return;
    const RelaxedCapture relaxed{api};
    if (green != nullptr) {
      api.cuGreenCtxDestroy.retry_cleanup(green);
    } else if (ownership == Ownership::retained) {
      // A reset does not give back a retain, so this is owed even then.
      api.cuDevicePrimaryCtxRelease.retry_cleanup(device);
    } else {
      api.cuCtxDestroy.retry_cleanup(context);
    }
  }

  Ownership ownership;
  CUcontext context;
  CUdevice device = 0;
  CUgreenCtx green = nullptr;
};

/// The one state of each context, by its id.
struct SharedStates {
  /// Never destroyed: contexts in static objects may outlive any other static.
  static SharedStates& instance() {
    static auto& states = *new SharedStates;
    return states;
  }

  std::mutex mutex;
  std::map<unsigned long long, std::weak_ptr<ContextState>> by_id;
};

/// Of the current context; null unless it is a green one, whose primary context it also gives.
CUgreenCtx current_green_context(const Call& call, const ContextReference& reference,
                                 CUcontext& primary) {
  const Api& api = call.api;
  CUgreenCtx green = nullptr;
  if (!api.stream_contexts ||
      (reference.ownership != Ownership::borrowed && reference.green == nullptr))
    return green;
  // Asking about the legacy stream can spoil a capture, though not in a green context. Only a green
  // context lacks a per-thread stream.
  if (reference.green != nullptr ||
      api.stream_contexts(CU_STREAM_PER_THREAD, &primary, &green) == CUDA_ERROR_INVALID_HANDLE)
    call(api.stream_contexts, nullptr, &primary, &green);
  return green;
}

/// `state_of_primary` gives the state of a green context's primary context.
template <class StateOfPrimary>
std::shared_ptr<ContextState> new_state(const Call& call, const ContextReference& reference,
                                        StateOfPrimary state_of_primary) {
  const Api& api = call.api;
  CUcontext native = reference.context;
  unsigned long long id = 0;
  call(api.cuCtxGetId, native, &id);
  CUdevice device = 0;
  CUcontext primary = nullptr;
  ContextState::Partition partition;
  call(api.cuCtxPushCurrent, native);
  CUcontext popped = nullptr;
  try {
    call(api.cuCtxGetDevice, &device);
    partition.green = current_green_context(call, reference, primary);
  } catch (...) {
    api.cuCtxPopCurrent.retry_cleanup(&popped);
    throw;
  }
  api.cuCtxPopCurrent.retry_cleanup(&popped);
  if (partition.green != nullptr) partition.primary = state_of_primary(primary);
  int ordinal = 0;
  while (Device{ordinal, call.where}.native() != device) ++ordinal;
  return std::make_shared<ContextState>(call, native, id, Device{ordinal, call.where}, partition);
}

/// The context's one state. It takes over the caller's hold, and leaves that as borrowed if so.
std::shared_ptr<const ContextState> intern(const Call& call, ContextReference& reference) {
  unsigned long long id = 0;
  call(call.api.cuCtxGetId, reference.context, &id);
  const std::shared_ptr<const ContextState> existing = find_context(id);
  std::shared_ptr<ContextState> fresh;
  if (!existing) {
    fresh = new_state(call, reference, [&](CUcontext primary) {
      ContextReference borrowed{Ownership::borrowed, primary};
      return intern(call, borrowed);
    });
  }
  SharedStates& states = SharedStates::instance();
  const std::scoped_lock lock{states.mutex};
  std::shared_ptr<ContextState> state = states.by_id[id].lock();
  if (!state) {
    std::erase_if(states.by_id, [](const auto& entry) { return entry.second.expired(); });
    states.by_id[id] = state = fresh;
  }
  if (state->ownership == Ownership::borrowed) std::swap(state->ownership, reference.ownership);
  return state;
}

/// Interns a context that the caller holds, and gives up whatever hold is left over.
Context adopt_reference(const Call& call, ContextReference reference) {
  try {
    if (reference.green != nullptr)
      call(call.api.cuCtxFromGreenCtx, &reference.context, reference.green);
    const auto state = intern(call, reference);
    reference.release(call.api);
    return Access::make<Context>(state);
  } catch (...) {
    reference.release(call.api);
    throw;
  }
}

}  // namespace

ContextState::ContextState(const Call& call, CUcontext context, unsigned long long context_id,
                           Device gpu, const Partition& partition)
    : primary_(partition.primary),
      own_services_(primary_ ? nullptr : std::make_unique<ContextServices>()),
      api(call.api),
      native(context),
      id(context_id),
      root(primary_ ? *primary_ : *this),
      services(primary_ ? primary_->services : *own_services_),
      green(partition.green),
      device(gpu),
      arch(gpu.arch(call.where)),
      device_text(str_format("device {} ({})", gpu.ordinal(), gpu.name(call.where))),
      limits(limits_of(gpu, call.where)) {
  if (is_green()) limits.multiprocessors = multiprocessors_of(call, green);
}

ContextState::~ContextState() {
  if (!is_green() && (services.staging.in_use() || is_checking() || services.pool.in_use() ||
                      services.upload_kernels.in_use())) {
    release_in(*this, [&](const Api&) {
      services.staging.release(api);
      services.guards.release(api);
      services.pool.release(api);
      services.upload_kernels.release(api);
    });
  }
  ContextReference{ownership, native, device.native(), green}.release(api);
}

CUcontext require_current_context(const Call& call) {
  CUcontext native = nullptr;
  call(call.api.cuCtxGetCurrent, &native);
  if (native != nullptr) return native;
  throw DriverError(
      "no context is current on this thread; Context::primary gives the one that the runtime API "
      "uses",
      CUDA_ERROR_INVALID_CONTEXT, call.api.cuCtxGetCurrent.name, call.where);
}

std::shared_ptr<const ContextState> find_context(unsigned long long id) {
  SharedStates& states = SharedStates::instance();
  const std::scoped_lock lock{states.mutex};
  const auto found = states.by_id.find(id);
  return found != states.by_id.end() ? found->second.lock() : nullptr;
}

std::shared_ptr<const ContextState> borrow_privately(const Call& call, CUcontext native) {
  return new_state(call, {Ownership::borrowed, native},
                   [&](CUcontext primary) { return borrow_privately(call, primary); });
}

}  // namespace detail

Context Context::primary(Device device, Where where) {
  const detail::Call call{detail::driver(where), "retaining the primary context", {}, where};
  CUcontext native = nullptr;
  call(call.api.cuDevicePrimaryCtxRetain, &native, device.native());
  return detail::adopt_reference(call, {detail::Ownership::retained, native, device.native()});
}

Context Context::create(Device device, unsigned flags, Where where) {
  const detail::Call call{detail::driver(where), "creating a context", {}, where};
  CUcontext native = nullptr;
  call(call.api.cuCtxCreate, &native, flags, device.native());
  const Context context = detail::adopt_reference(call, {detail::Ownership::created, native});
  call(call.api.cuCtxPopCurrent, &native);  // creating pushed it
  return context;
}

Context Context::green(Device device, unsigned multiprocessors, unsigned first, Where where) {
  // The green context's state shares this one, and so keeps the primary context retained.
  const Context whole = primary(device, where);
  const detail::Operation call{detail::state_of(whole), "creating a green context", {}, where};
  CUgreenCtx green = detail::create_green_context(call, device, multiprocessors, first);
  return detail::adopt_reference(
      call, {.ownership = detail::Ownership::created, .context = nullptr, .green = green});
}

Context Context::current(Where where) {
  const detail::Call call{detail::driver(where), "borrowing the current context", {}, where};
  return borrow(detail::require_current_context(call), where);
}

Context Context::borrow(CUcontext context, Where where) {
  if (context == nullptr) throw ArgumentError("cannot borrow a null context", where);
  return detail::adopt_reference({detail::driver(where), "borrowing a context", {}, where},
                                 {detail::Ownership::borrowed, context});
}

CUcontext Context::native() const noexcept { return *this ? state_->native : nullptr; }

Device Context::device() const { return detail::state_of(*this, {}).device; }

unsigned Context::multiprocessors() const noexcept {
  return *this ? state_->limits.multiprocessors : 0;
}

void Context::enable_peer_access(const Context& peer, Where where) const {
  const detail::ContextState& owner = detail::state_of(peer, where).root;
  if (detail::state_of(*this, where).shares_with(owner)) return;
  const detail::Operation call{state_->root, "enabling peer access", {}, where};
  const CUresult result = call.api.cuCtxEnablePeerAccess(owner.native, 0);
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) {
    call.fail(result, call.api.cuCtxEnablePeerAccess.name,
              detail::str_format("from {} to {}; copy_from works without it", state_->device_text,
                                 owner.device_text));
  }
  owner.services.pool.allow({owner, call.action, {}, where}, device().ordinal());
}

ContextScope::ContextScope(const Context& context, detail::Where where) : context_(context) {
  // The operation refuses a dead context, and has popped its own push before ours.
  const detail::Call call =
      detail::Operation{detail::state_of(context, where), "entering a ContextScope", {}, where};
  call(call.api.cuCtxPushCurrent, context.native());
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  detail::state_of(context_).api.cuCtxPopCurrent.retry_cleanup(&popped);
}

}  // namespace gantry
