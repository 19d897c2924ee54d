#include <cstdio>
#include <map>
#include <mutex>

#include <gantry/try_launch.hpp>

#include "driver/failure.hpp"
#include "launch/function_state.hpp"

namespace gantry::detail {
namespace {

/// A function that has been checked, and the state of the context that it was checked in. It keeps
/// no context alive: a program that calls `try_launch` may release its own at any time.
struct Checked {
  std::weak_ptr<const ContextState> shared_context;
  std::shared_ptr<const ContextState> private_context;  ///< if there is no shared one
  std::shared_ptr<const FunctionState> function;
};

/// Whether what launches rely on is as it was. A module that is loaded again has no opt-ins.
bool has_same_attributes(const FunctionState& known) {
  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    known.context.api.cuFuncGetAttribute(&value, attribute, known.native);
    return static_cast<unsigned>(value);
  };
  if (get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) != known.max_threads ||
      get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) < known.dynamic_shared_limit)
    return false;
  if (known.allows_large_clusters && get(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) == 0)
    return false;
  return !known.context.limits.has_clusters ||
         declared_cluster(known.context.api, known.native) == known.evidence.kernel->cluster;
}

/// Its module may have been unloaded, and its handle given to another kernel.
bool is_same_kernel(const FunctionState& known, CUfunction handle) {
  const Api& api = known.context.api;
  const KernelInfo& kernel = *known.evidence.kernel;
  CUfunction function = handle;
  if (handle != known.native &&
      api.cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(handle)) != CUDA_SUCCESS)
    return false;
  const char* name = nullptr;
  if (function != known.native || api.cuFuncGetName(&name, function) != CUDA_SUCCESS ||
      name != kernel.name || !has_same_attributes(known))
    return false;
  for (std::size_t i = 0, offset = 0, size = 0;; ++i) {
    const bool is_there = api.cuFuncGetParamInfo(known.native, i, &offset, &size) == CUDA_SUCCESS;
    if (i == kernel.parameters.size()) return !is_there;
    if (!is_there || size != kernel.parameters[i].size) return false;
  }
}

/// `context` is the shared state of the current context, if that has one.
Checked check_once(const Call& call, CUcontext native, unsigned long long id,
                   const std::shared_ptr<const ContextState>& context, CUfunction function) {
  constexpr std::size_t most_remembered = 1024;
  static auto& mutex = *new std::mutex;
  static auto& known = *new std::map<std::pair<unsigned long long, CUfunction>, Checked>;
  std::optional<Checked> found;
  {
    const std::scoped_lock lock{mutex};
    if (const auto entry = known.find({id, function}); entry != known.end()) found = entry->second;
  }
  if (found &&
      (context ? found->shared_context.lock() == context : found->private_context != nullptr) &&
      is_same_kernel(*found->function, function))
    return *found;

  Checked fresh{context, context ? nullptr : borrow_privately(call, native), nullptr};
  fresh.function =
      adopt_function(context ? *context : *fresh.private_context, function, {}, call.where);
  const std::scoped_lock lock{mutex};
  if (known.size() >= most_remembered) known.clear();
  return known[{id, function}] = fresh;
}

}  // namespace

void launch_borrowed(CUfunction function, Signature signature, CUstream stream,
                     const LaunchConfig& config, const void** arguments, Where where) {
  const Call call{driver(where), "borrowing the current context", {}, where};
  CUcontext native = require_current_context(call);
  unsigned long long id = 0;
  call(call.api.cuCtxGetId, native, &id);
  const std::shared_ptr<const ContextState> context = find_context(id);
  const Checked checked = check_once(call, native, id, context, function);
  const FunctionState& state = *checked.function;
  launch_as(state, state.require(signature, where), stream, config, arguments, where);
}

CUresult report_current_exception() noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "gantry: %s\n", error.what()));
    const auto* of_driver = dynamic_cast<const DriverError*>(&error);
    return of_driver != nullptr ? of_driver->result() : CUDA_ERROR_INVALID_VALUE;
  } catch (...) {
    return CUDA_ERROR_UNKNOWN;
  }
}

}  // namespace gantry::detail
