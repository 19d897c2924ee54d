#include <algorithm>

#include "dry_run/captures.hpp"
#include "dry_run/exports.hpp"
#include "dry_run/queues.hpp"

using namespace gantry::dry_run;

namespace {

Context& primary_of(CUdevice device) {
  require(device >= 0 && device < device_count, CUDA_ERROR_INVALID_DEVICE);
  CUcontext& handle = driver_state().primaries.at(static_cast<std::size_t>(device));
  if (handle == nullptr) handle = driver_state().contexts.add({.device = device});
  return *driver_state().contexts.at(handle);
}

void retain(Context& primary) {
  if (primary.id == 0) primary.id = ++driver_state().last_context_id;
  ++primary.retains;
}

/// Destroys all that is in a context. A primary context keeps its handle, as the driver's does.
void empty(Context& context) {
  DriverState& all = driver_state();
  finish_queued_work();
  for (const auto& capture : std::set{all.captures}) {
    if (capture->streams.front()->context != &context) continue;
    capture->invalidated = true;
    end_capture(capture);
  }
  const auto inside = [&](const auto& entry) { return entry.second->context == &context; };
  std::erase_if(all.streams.live, inside);
  std::erase_if(all.events.live, inside);
  std::erase_if(all.modules.live, inside);
  std::erase_if(all.arrays.live, inside);
  std::erase_if(all.functions.live, [&](const auto& entry) {
    return !all.modules.live.contains(entry.second->module);
  });
  std::erase_if(all.allocations,
                [&](const auto& entry) { return entry.second.context == &context; });
  context = {.device = context.device, .retains = context.retains};
}

}  // namespace

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return enter(__func__, [&] {
    Context& context = primary_of(device);
    retain(context);
    *handle = reinterpret_cast<CUcontext>(&context);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return enter(__func__, [&] {
    Context& context = primary_of(device);
    require(context.retains > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--context.retains == 0) empty(context);
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return enter(__func__, [&] {
    Context& primary = primary_of(device);
    for (const auto& [handle, context] : driver_state().contexts.live)
      require(context->primary != &primary, CUDA_ERROR_NOT_PERMITTED);
    empty(primary);
  });
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  return enter(__func__, [&] {
    require(device >= 0 && device < device_count, CUDA_ERROR_INVALID_DEVICE);
    *context =
        driver_state().contexts.add({.device = device, .id = ++driver_state().last_context_id});
    context_stack().push_back(*context);
  });
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*params*/, unsigned flags,
                     CUdevice device) {
  return cuCtxCreate_v2(context, flags, device);
}
#endif

CUresult cuCtxDestroy(CUcontext context) {
  return enter(__func__, [&] {
    require(std::ranges::count(driver_state().primaries, context) == 0, CUDA_ERROR_INVALID_CONTEXT);
    empty(*driver_state().contexts.at(context));
    driver_state().contexts.remove(context);
    if (!context_stack().empty() && context_stack().back() == context) context_stack().pop_back();
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return enter(__func__, [&] {
    require(driver_state().contexts.live.contains(context), CUDA_ERROR_INVALID_CONTEXT);
    context_stack().push_back(context);
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return enter(__func__, [&] {
    require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT);
    if (context != nullptr) *context = context_stack().back();
    context_stack().pop_back();
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return enter(__func__, [&] {
    if (!context_stack().empty()) context_stack().pop_back();
    if (context != nullptr) context_stack().push_back(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return enter(__func__,
               [&] { *context = context_stack().empty() ? nullptr : context_stack().back(); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return enter(__func__, [&] { *device = usable_context().device; });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return enter(__func__, [&] { *id = usable_context(context).id; });
}

CUresult cuCtxSynchronize() {
  return enter(__func__, [&] {
    for (const auto& capture : driver_state().captures) {
      if (&capture->streams.front()->context->root() == &usable_context().root())
        invalidate_capture(*capture);
    }
    wait();
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return enter(__func__, [&] {
    Context& context = usable_context();
    const Context& other = usable_context(peer);
    require(flags == 0);
    require(other.device != context.device, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    require(std::ranges::count(context.peers, other.id) == 0,
            CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    context.peers.push_back(other.id);
  });
}

CUresult cuGreenCtxCreate(CUgreenCtx* green, CUdevResourceDesc description, CUdevice device,
                          unsigned flags) {
  return enter(__func__, [&] {
    require(flags == CU_GREEN_CTX_DEFAULT_STREAM && description != nullptr);
    Context& primary = primary_of(device);
    retain(primary);
    *green = reinterpret_cast<CUgreenCtx>(driver_state().contexts.add(
        {.device = device,
         .id = ++driver_state().last_context_id,
         .primary = &primary,
         .sm_count = static_cast<int>(reinterpret_cast<std::uintptr_t>(description))}));
  });
}

CUresult cuGreenCtxDestroy(CUgreenCtx green) {
  return enter(__func__, [&] {
    auto* const handle = reinterpret_cast<CUcontext>(green);
    Context& context = *driver_state().contexts.at(handle);
    Context* primary = context.primary;
    require(primary != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    empty(context);
    driver_state().contexts.remove(handle);
    if (--primary->retains == 0) empty(*primary);
  });
}

CUresult cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx green) {
  return enter(__func__, [&] { *context = reinterpret_cast<CUcontext>(green); });
}
