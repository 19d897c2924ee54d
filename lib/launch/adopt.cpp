// Functions that other code loaded, of which only the driver can tell.

#include "detail/format.hpp"
#include "driver/operation.hpp"
#include "launch/shape.hpp"

namespace gantry {
namespace detail {
namespace {

struct Adopted {
  Reference context;
  std::string name;
  KernelInfo kernel;
};

void read_parameters(const Operation& call, CUfunction function, KernelInfo& kernel) {
  // The driver has no count of parameters: it fails past the last.
  for (std::size_t offset = 0, size = 0;;) {
    const CUresult result =
        call.api.cuFuncGetParamInfo(function, kernel.parameters.size(), &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return;
    if (result != CUDA_SUCCESS) call.fail(result, call.api.cuFuncGetParamInfo.name);
    kernel.parameters.push_back({.size = size, .offset = offset});
  }
}

void read_cluster(const Operation& call, CUfunction function, KernelInfo& kernel) {
  if (!call.context.limits.has_clusters) return;
  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    call(call.api.cuFuncGetAttribute, &value, attribute, function);
    return value;
  };
  const bool must_be_set = get(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) != 0;
  kernel.needs_cluster = must_be_set && get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) == 0;
  kernel.cluster = declared_cluster(call.api, function);
  if (must_be_set || !kernel.cluster) return;
  // No attribute says that the grid counts clusters, but only then is a grid of 1 a right one.
  if (product(*kernel.cluster) > portable_cluster)
    call(call.api.cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
         1);
  const DriverConfig smallest{{.grid = 1, .block = 1}, nullptr};
  int clusters = 0;
  kernel.grid_counts_clusters =
      call.api.cuOccupancyMaxActiveClusters(&clusters, function, &smallest) == CUDA_SUCCESS;
}

}  // namespace

KernelInfo::Dimensions declared_cluster(const Api& api, CUfunction function) {
  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    api.cuFuncGetAttribute(&value, attribute, function);
    return static_cast<unsigned>(value);
  };
  const Triple cluster{get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                       get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                       get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  return product(cluster) > 1 ? std::optional{cluster} : std::nullopt;
}

CUfunction function_of(const Context& context, CUkernel kernel, Where where) {
  if (kernel == nullptr) throw ArgumentError("cannot adopt a null kernel", where);
  const Operation call{state_of(context, where), "adopting a kernel", {}, where};
  CUfunction function = nullptr;
  call(call.api.cuKernelGetFunction, &function, kernel);
  return function;
}

std::shared_ptr<const FunctionState> adopt_function(const ContextState& context,
                                                    CUfunction function, Reference context_owner,
                                                    Where where) {
  if (function == nullptr) throw ArgumentError("cannot adopt a null function", where);
  const Operation call{context, "adopting a function", {}, where};
  const Api& api = call.api;
  if (!api.cuFuncGetParamInfo || !api.cuFuncGetName) {
    call.fail(
        CUDA_ERROR_NOT_SUPPORTED, api.cuFuncGetParamInfo.name,
        str_format("checking a bare CUfunction takes a driver for CUDA 12.4, and this one is for "
                   "{}; load its image with Module instead",
                   cuda_version_text(api.info.version)));
  }
  const char* name = nullptr;
  if (const CUresult result = api.cuFuncGetName(&name, function); result != CUDA_SUCCESS) {
    // cuLaunchKernel takes a CUkernel that is cast to a CUfunction, so programs pass those.
    if (result != CUDA_ERROR_INVALID_HANDLE ||
        api.cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(function)) != CUDA_SUCCESS)
      call.fail(result, api.cuFuncGetName.name);
    call(api.cuFuncGetName, &name, function);
  }
  const auto adopted = std::make_shared<Adopted>(Adopted{std::move(context_owner), name, {}});
  adopted->kernel.name = adopted->name;
  read_parameters(call, function, adopted->kernel);
  read_cluster(call, function, adopted->kernel);
  return std::make_shared<const FunctionState>(
      context, function, Evidence{.origin = "the adopted function", .kernel = &adopted->kernel},
      adopted, where);
}

}  // namespace detail

Function Function::adopt(const Context& context, CUfunction function, Where where) {
  const auto adopted = detail::adopt_function(detail::state_of(context, where), function,
                                              {std::make_shared<Context>(context)}, where);
  adopted->context_handle = context;
  return Function{detail::handle_to(adopted)};
}

}  // namespace gantry
