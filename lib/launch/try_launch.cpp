#include <cstdio>
#include <map>
#include <mutex>

#include <gantry/try_launch.hpp>

#include "launch/function_state.hpp"

namespace gantry::detail {
namespace {

/// Its module may have been unloaded, and its handle given to another kernel.
bool is_still_that(const FunctionState& known, const Context& context) {
  const Api& api = known.context.api;
  const KernelInfo& kernel = *known.evidence.kernel;
  const char* name = nullptr;
  if (&known.context != &state_of(context) ||
      api.cuFuncGetName(&name, known.native) != CUDA_SUCCESS || name != kernel.name)
    return false;
  for (std::size_t i = 0, offset = 0, size = 0;; ++i) {
    const bool is_there = api.cuFuncGetParamInfo(known.native, i, &offset, &size) == CUDA_SUCCESS;
    if (i == kernel.parameters.size()) return !is_there;
    if (!is_there || size != kernel.parameters[i].size) return false;
  }
}

Function adopted(CUfunction native, Where where) {
  static auto& mutex = *new std::mutex;
  static auto& known = *new std::map<CUfunction, Function>;
  const Context context = Context::current(where);
  const std::scoped_lock lock{mutex};
  const auto found = known.find(native);
  if (found != known.end() && is_still_that(*Access::state(found->second), context))
    return found->second;
  if (known.size() >= 1024) known.clear();
  return known.insert_or_assign(native, Function::adopt(context, native, where)).first->second;
}

}  // namespace

void launch_borrowed(CUfunction function, Signature signature, CUstream stream,
                     const LaunchConfig& config, const void** arguments, Where where) {
  const Function borrowed = adopted(function, where);
  const FunctionState& state = *Access::state(borrowed);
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
