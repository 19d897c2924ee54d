// What programs of the CUDA 2 and 3 era call. Like the driver's, the setters check next to nothing.

#include <algorithm>
#include <cstring>

#include "abi/parameter_space.hpp"
#include "dry_run/exports.hpp"
#include "dry_run/steps.hpp"

using namespace gantry::dry_run;

namespace {

Function::Legacy& state_of(CUfunction function) {
  return driver_state().functions.at(function)->legacy;
}

void set_bytes(CUfunction function, int offset, const void* value, std::size_t size) {
  std::vector<std::byte>& bytes = state_of(function).bytes;
  const auto start = static_cast<std::size_t>(offset);
  require(offset >= 0 && start + size <= gantry::detail::parameter_limit);
  bytes.resize(std::max(bytes.size(), start + size));
  std::copy_n(static_cast<const std::byte*>(value), size, bytes.data() + start);
}

void launch_grid(CUfunction function, int width, int height, CUstream stream) {
  Function::Legacy state = state_of(function);
  std::size_t size = state.size.value_or(state.bytes.size());
  state.bytes.resize(size + 1);
  void* packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, state.bytes.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                    &size, CU_LAUNCH_PARAM_END};
  queue_launch(function,
               {static_cast<unsigned>(width), static_cast<unsigned>(height), 1, state.block.x,
                state.block.y, state.block.z, state.shared_bytes, stream, nullptr, 0},
               nullptr, packed);
}

}  // namespace

CUresult cuParamSetv(CUfunction function, int offset, void* value, unsigned size) {
  return enter(__func__, [&] { set_bytes(function, offset, value, size); });
}

CUresult cuParamSeti(CUfunction function, int offset, unsigned value) {
  return enter(__func__, [&] { set_bytes(function, offset, &value, sizeof value); });
}

CUresult cuParamSetf(CUfunction function, int offset, float value) {
  return enter(__func__, [&] { set_bytes(function, offset, &value, sizeof value); });
}

CUresult cuParamSetSize(CUfunction function, unsigned size) {
  return enter(__func__, [&] {
    require(size <= gantry::detail::parameter_limit);
    state_of(function).size = size;
  });
}

CUresult cuParamSetTexRef(CUfunction function, int /*unit*/, CUtexref /*texture*/) {
  return enter(__func__, [&] { state_of(function); });
}

CUresult cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  return enter(__func__, [&] {
    require(x > 0 && y > 0 && z > 0 && x <= most_threads && y <= most_threads && z <= 64);
    state_of(function).block = {x, y, z};
  });
}

CUresult cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
  return enter(__func__, [&] { state_of(function).shared_bytes = bytes; });
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache /*preference*/) {
  return enter(__func__, [&] { state_of(function); });
}

CUresult cuLaunch(CUfunction function) {
  return enter(__func__, [&] { launch_grid(function, 1, 1, nullptr); });
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
  return enter(__func__, [&] { launch_grid(function, width, height, nullptr); });
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
  return enter(__func__, [&] { launch_grid(function, width, height, stream); });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult cuCtxDetach(CUcontext context) { return cuCtxDestroy(context); }

CUresult cuMemAllocHost(void** pointer, size_t size) { return cuMemHostAlloc(pointer, size, 0); }

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return cuMemcpyAsync(to, from, size, nullptr);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return cuMemsetD8Async(to, value, count, nullptr);
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return cuMemsetD32Async(to, value, count, nullptr);
}
