// Waiting for a whole context. cuCtxSynchronize will not do: it invalidates every capture in the
// context, on any thread and in any mode. Nor will an event on each stream: the driver crashes if
// one is recorded while another thread begins or ends a capture of that stream.

#include "driver/callbacks.hpp"
#include "driver/operation.hpp"

namespace gantry {
namespace detail {

DriverResult capture_safe_synchronize(const Api& api) noexcept {
  CUdeviceptr address = 0;
  if (api.cuMemAlloc(&address, 1) == CUDA_SUCCESS)
    return {api.cuMemFree.retry_cleanup(address), api.cuMemFree.name};
  // The device's memory may be full.
  void* host = nullptr;
  if (const CUresult result = api.cuMemHostAlloc.retry_cleanup(&host, 1, 0); result != CUDA_SUCCESS)
    return {result, api.cuMemHostAlloc.name};
  return {api.cuMemFreeHost.retry_cleanup(host), api.cuMemFreeHost.name};
}

}  // namespace detail

void Context::synchronize(Where where) const {
  const detail::Operation call{detail::state_of(*this, where), "waiting for a context", {}, where};
  state_->services.claims.refuse_if_thread_has_any(call, *state_);
  if (detail::is_checking()) state_->services.pool_uses.note_order_of_all();
  const auto [result, function] = detail::capture_safe_synchronize(call.api);
  if (result != CUDA_SUCCESS) call.fail(result, function);
  detail::destroy_finished_callbacks(*state_);
}

}  // namespace gantry
