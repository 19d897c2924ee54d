// The dry-run driver, but the calls that a launch makes do nothing: what remains is Gantry's cost.

#include <string_view>

#include <cudaTypedefs.h>
#include <dlfcn.h>

namespace {

// The dry run numbers its contexts from 1, and the benchmark makes one.
CUresult get_id(CUcontext /*context*/, unsigned long long* id) {
  *id = 1;
  return CUDA_SUCCESS;
}

template <class... Params>
CUresult do_nothing(Params... /*arguments*/) {
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuGetProcAddress(const char* symbol, void** address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  void* next = dlsym(dlopen(DRY_RUN_LIBRARY, RTLD_NOW), "cuGetProcAddress_v2");
  const CUresult result =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(next)(symbol, address, version, flags, status);
  const auto replace = [&](std::string_view name, auto* function) {
    if (name == symbol) *address = reinterpret_cast<void*>(function);
  };
  replace("cuCtxGetId", &get_id);
  replace("cuLaunchKernel", PFN_cuLaunchKernel_v4000{&do_nothing});
  replace("cuStreamGetCaptureInfo", PFN_cuStreamGetCaptureInfo_v11030{&do_nothing});
  replace("cuGraphLaunch", PFN_cuGraphLaunch_v10000{&do_nothing});
  replace("cuGraphExecKernelNodeSetParams", PFN_cuGraphExecKernelNodeSetParams_v12000{&do_nothing});
  return result;
}
