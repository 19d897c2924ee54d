#pragma once

#include <cstdint>
#include <string>

#include <gantry/driver/driver.hpp>

#include "driver/newer_types.hpp"

// Each function is asked for by the version that its pointer type was made for. The type of the
// name in cuda.h will not do: it changes between toolkits. Those above 12000 may be missing.
#define GANTRY_DRIVER_FUNCTIONS(X)                     \
  X(cuArray3DCreate, 3020)                             \
  X(cuArrayDestroy, 2000)                              \
  X(cuCtxCreate, 3020)                                 \
  X(cuCtxDestroy, 4000)                                \
  X(cuCtxEnablePeerAccess, 4000)                       \
  X(cuCtxFromGreenCtx, 12040)                          \
  X(cuCtxGetCurrent, 4000)                             \
  X(cuCtxGetDevice, 2000)                              \
  X(cuCtxGetId, 12000)                                 \
  X(cuCtxPopCurrent, 4000)                             \
  X(cuCtxPushCurrent, 4000)                            \
  X(cuDevResourceGenerateDesc, 12040)                  \
  X(cuDevSmResourceSplitByCount, 12040)                \
  X(cuDeviceCanAccessPeer, 4000)                       \
  X(cuDeviceGet, 2000)                                 \
  X(cuDeviceGetAttribute, 2000)                        \
  X(cuDeviceGetCount, 2000)                            \
  X(cuDeviceGetDevResource, 12040)                     \
  X(cuDeviceGetName, 2000)                             \
  X(cuDeviceGetTexture1DLinearMaxWidth, 11010)         \
  X(cuDevicePrimaryCtxRelease, 11000)                  \
  X(cuDevicePrimaryCtxRetain, 7000)                    \
  X(cuDeviceTotalMem, 3020)                            \
  X(cuDriverGetVersion, 2020)                          \
  X(cuEventCreate, 2000)                               \
  X(cuEventDestroy, 4000)                              \
  X(cuEventElapsedTime, 2000)                          \
  X(cuEventQuery, 2000)                                \
  X(cuEventRecord, 2000)                               \
  X(cuEventSynchronize, 2000)                          \
  X(cuFuncGetAttribute, 2020)                          \
  X(cuFuncGetName, 12030)                              \
  X(cuFuncGetParamInfo, 12040)                         \
  X(cuFuncLoad, 12040)                                 \
  X(cuFuncSetAttribute, 9000)                          \
  X(cuGetErrorName, 6000)                              \
  X(cuGetErrorString, 6000)                            \
  X(cuGraphAddDependencies, 12030)                     \
  X(cuGraphAddKernelNode, 12000)                       \
  X(cuGraphAddMemcpyNode, 10000)                       \
  X(cuGraphAddMemsetNode, 10000)                       \
  X(cuGraphCreate, 10000)                              \
  X(cuGraphDestroy, 10000)                             \
  X(cuGraphExecDestroy, 10000)                         \
  X(cuGraphExecKernelNodeSetParams, 12000)             \
  X(cuGraphExecMemcpyNodeSetParams, 10020)             \
  X(cuGraphExecMemsetNodeSetParams, 10020)             \
  X(cuGraphInstantiateWithFlags, 11040)                \
  X(cuGraphKernelNodeSetAttribute, 11000)              \
  X(cuGraphLaunch, 10000)                              \
  X(cuGraphRetainUserObject, 11030)                    \
  X(cuGreenCtxCreate, 12040)                           \
  X(cuGreenCtxDestroy, 12040)                          \
  X(cuGreenCtxGetDevResource, 12040)                   \
  X(cuInit, 2000)                                      \
  X(cuKernelGetFunction, 12000)                        \
  X(cuLaunchHostFunc, 10000)                           \
  X(cuLaunchKernel, 4000)                              \
  X(cuLaunchKernelEx, 11060)                           \
  X(cuMemAlloc, 3020)                                  \
  X(cuMemAllocFromPoolAsync, 11020)                    \
  X(cuMemAllocManaged, 6000)                           \
  X(cuMemAllocPitch, 3020)                             \
  X(cuMemFree, 3020)                                   \
  X(cuMemFreeAsync, 11020)                             \
  X(cuMemFreeHost, 2000)                               \
  X(cuMemGetInfo, 3020)                                \
  X(cuMemHostAlloc, 2020)                              \
  X(cuMemHostGetDevicePointer, 3020)                   \
  X(cuMemHostRegister, 6050)                           \
  X(cuMemHostUnregister, 4000)                         \
  X(cuMemPoolCreate, 11020)                            \
  X(cuMemPoolDestroy, 11020)                           \
  X(cuMemPoolSetAccess, 11020)                         \
  X(cuMemPoolSetAttribute, 11020)                      \
  X(cuMemcpy3DAsync, 3020)                             \
  X(cuMemcpyAsync, 4000)                               \
  X(cuMemcpyHtoDAsync, 3020)                           \
  X(cuMemsetD32Async, 3020)                            \
  X(cuMemsetD8Async, 3020)                             \
  X(cuModuleGetFunction, 2000)                         \
  X(cuModuleGetGlobal, 3020)                           \
  X(cuModuleLoadDataEx, 2010)                          \
  X(cuModuleUnload, 2000)                              \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(cuOccupancyMaxActiveClusters, 11070)               \
  X(cuOccupancyMaxPotentialBlockSize, 6050)            \
  X(cuOccupancyMaxPotentialClusterSize, 11070)         \
  X(cuPointerGetAttributes, 7000)                      \
  X(cuStreamBeginCapture, 10010)                       \
  X(cuStreamCreateWithPriority, 5050)                  \
  X(cuStreamDestroy, 4000)                             \
  X(cuStreamEndCapture, 10000)                         \
  X(cuStreamGetCaptureInfo, 11030)                     \
  X(cuStreamGetCtx, 9020)                              \
  X(cuStreamGetId, 12000)                              \
  X(cuStreamGetPriority, 5050)                         \
  X(cuStreamQuery, 2000)                               \
  X(cuStreamSynchronize, 2000)                         \
  X(cuStreamWaitEvent, 3020)                           \
  X(cuSurfObjectCreate, 5000)                          \
  X(cuSurfObjectDestroy, 5000)                         \
  X(cuTensorMapEncodeTiled, 12000)                     \
  X(cuTexObjectCreate, 5000)                           \
  X(cuTexObjectDestroy, 5000)                          \
  X(cuThreadExchangeStreamCaptureMode, 10010)          \
  X(cuUserObjectCreate, 11030)                         \
  X(cuUserObjectRelease, 11030)

namespace gantry::detail {

/// Whether cuda.h says that the process must start again after this error.
bool is_sticky(CUresult result);

template <class Pointer>
struct DriverFunction;

template <class... Params>
struct DriverFunction<CUresult(CUDAAPI*)(Params...)> {
  CUresult operator()(Params... arguments) const { return pointer(arguments...); }

  /// For cleaning up, which can report to nobody: a call that fails gets a second try, unless the
  /// error is sticky, when the first may have taken effect.
  CUresult retry_cleanup(Params... arguments) const {
    const CUresult result = pointer(arguments...);
    return result == CUDA_SUCCESS || is_sticky(result) ? result : pointer(arguments...);
  }

  explicit operator bool() const { return pointer != nullptr; }

  CUresult(CUDAAPI* pointer)(Params...) = nullptr;
  const char* name = nullptr;
};

/// The loaded driver. It never changes and is never destroyed.
struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define GANTRY_MEMBER(name, version) DriverFunction<PFN_##name##_v##version> name;
  GANTRY_DRIVER_FUNCTIONS(GANTRY_MEMBER)
#undef GANTRY_MEMBER
  /// The later `cuStreamGetCtx`, which gives a green context and its primary context apart.
  DriverFunction<PFN_cuStreamGetCtx_v12050> stream_contexts;

  PFN_cuGetProcAddress_v12000 find = nullptr;
  DriverInfo info;
  std::int64_t process = 0;  ///< that started the driver
};

/// Loads the driver at the first call.
const Api& driver(Where where);

/// "13.0" for 13000.
std::string cuda_version_text(int version);

}  // namespace gantry::detail
