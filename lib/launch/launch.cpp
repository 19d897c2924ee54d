#include "driver/operation.hpp"
#include "driver/recorder.hpp"
#include "launch/checked.hpp"
#include "launch/shape.hpp"

namespace gantry::detail {
namespace {

/// Any launch at all. `failure` is what the driver answered if the fast path has tried it.
void launch_slow_path(const FunctionState& function, Signature signature, StreamRef stream,
                      LaunchConfig config, const void** arguments, Where where, CUresult failure) {
  if (!resolve_shape(function, stream, config, where)) return;
  const StreamOperation call{function.context, "launching", function.name, stream, where};
  config.grid = driver_grid(function, config.grid);
  const bool plain = is_plain(config);
  const auto attempt = [&] {
    const DriverConfig c{config, call.stream};
    auto* const values = const_cast<void**>(arguments);
    return plain ? call.api.cuLaunchKernel(function.native, c.gridDimX, c.gridDimY, c.gridDimZ,
                                           c.blockDimX, c.blockDimY, c.blockDimZ, c.sharedMemBytes,
                                           call.stream, values, nullptr)
                 : call.api.cuLaunchKernelEx(&c, function.native, values, nullptr);
  };
  const auto make_it = [&] {
    call.handle_result(failure != CUDA_SUCCESS ? failure : attempt(),
                       plain ? call.api.cuLaunchKernel.name : call.api.cuLaunchKernelEx.name,
                       attempt);
    function.context.services.launches.record(function.logged_name, where);
  };
  if (!is_checking() || call.capture() != nullptr) return make_it();
  launch_checked(call, function, signature, arguments, config.shared_bytes, make_it);
}

[[gnu::noinline]] void launch_slow_path(const FunctionState& function, const PlainLaunch& request,
                                        CUresult failure) {
  launch_slow_path(function, function.bound, request.stream,
                   {request.grid, request.block, request.shared_bytes}, request.arguments,
                   request.where, failure);
}

/// Whether a stream that is not one of the root context's own will run the function as it is.
[[gnu::noinline]] bool can_run_on(const FunctionState& function, StreamRef stream) {
  const ContextState& context = function.context;
  CUstream native = stream.native();
  if (const ContextState* known = Operation::known_context(stream))
    return known->shares_with(context) && !is_default(native);
  CUcontext owner = nullptr;
  if (!is_default(native))
    return find_root_context(context.api, native, owner) == CUDA_SUCCESS &&
           owner == context.root.native;
  return context.api.cuCtxGetCurrent(&owner) == CUDA_SUCCESS && owner == context.native &&
         (!is_legacy(native) || is_outside_capture(context.api, native));
}

}  // namespace

FastPath fast_path_of(const FunctionState& function) {
  const ContextState& context = function.context;
  const KernelInfo& kernel = *function.evidence.kernel;
  if (is_checking() || kernel.required_block || kernel.cluster || kernel.needs_cluster ||
      !streams_carry_context(context.api) || context.limits.grid != usual_grid ||
      context.limits.block != usual_block) {
    return {};
  }
  return {function.max_threads,
          &context.root,
          &context.services,
          context.root.native,
          context.root.id,
          context.api.cuCtxGetId.pointer,
          context.api.cuLaunchKernel.pointer};
}

// Nothing is built here for the sake of an error: whatever is amiss, the other path finds it again.
void launch_plain(const FunctionState& function, const PlainLaunch& request) {
  const FastPath& fast_path = function.fast_path;
  unsigned long long id;
  if (!is_common_shape(function, request.grid, request.block, request.shared_bytes) ||
      fast_path.get_id(fast_path.context, &id) != CUDA_SUCCESS || id != fast_path.context_id ||
      fast_path.services->claims.may_be_pending(request.stream.native()) ||
      (Operation::known_context(request.stream) != fast_path.root &&
       !can_run_on(function, request.stream))) [[unlikely]] {
    return launch_slow_path(function, request, CUDA_SUCCESS);
  }
  const auto& [stream, grid, block, shared_bytes, arguments, where] = request;
  const CUresult result = fast_path.launch(function.native, grid.x, grid.y, grid.z, block.x,
                                           block.y, block.z, static_cast<unsigned>(shared_bytes),
                                           stream.native(), const_cast<void**>(arguments), nullptr);
  if (result != CUDA_SUCCESS) [[unlikely]]
    return launch_slow_path(function, request, result);
  fast_path.services->launches.record(function.logged_name, where);
}

void launch_as(const FunctionState& function, Signature signature, const QueueRef& queue,
               const LaunchConfig& config, const void** arguments, Where where) {
  const StreamRef stream = Access::state(queue).stream;
  if (Recorder* batch = Recorder::of(queue)) {
    batch->launch(function, signature, config, arguments, nullptr, where);
  } else if (is_plain(config) && function.fast_path.max_threads != 0) {
    launch_plain(function,
                 {stream, config.grid, config.block, config.shared_bytes, arguments, where});
  } else {
    launch_slow_path(function, signature, stream, config, arguments, where, CUDA_SUCCESS);
  }
}

void launch(const FunctionState& function, const QueueRef& queue, const LaunchConfig& config,
            const void** arguments, Where where) {
  launch_as(function, function.bound, queue, config, arguments, where);
}

void launch(const FunctionState& function, const QueueRef& queue, const LaunchConfig& config,
            const void** arguments, const std::size_t* extents, Where where) {
  if (Recorder* batch = Recorder::of(queue))
    return batch->launch(function, function.bound, config, arguments, extents, where);
  launch_as(function, function.bound, queue, config, arguments, where);
}

}  // namespace gantry::detail
