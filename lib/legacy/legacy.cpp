// <gantry/legacy.h>: the legacy calls are recorded for each function, and launched with
// cuLaunchKernel.

#include <algorithm>
#include <cstdio>

#include "detail/format.hpp"
#include "driver/api.hpp"
#include "legacy/registry.hpp"
#include "os/os.hpp"

// Last, since it renames the driver's functions.
#include <gantry/legacy.h>

namespace {

using gantry::legacy::LegacyLaunchState;
using Setter = LegacyLaunchState::Setter;

/// The driver that the program is linked to, or else the one that Gantry would load.
void* find_in_driver(const char* name, int version) {
  const auto find = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      gantry::detail::os::global_symbol("cuGetProcAddress_v2"));
  void* address = nullptr;
  (find != nullptr ? find : gantry::detail::driver({}).find)(
      name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  return address;
}

gantry::legacy::Registry& registry() {
  static auto& instance = *new gantry::legacy::Registry{find_in_driver};
  return instance;
}

template <class Pointer>
Pointer require_function(const char* name, int version) {
  void* address = find_in_driver(name, version);
  if (address == nullptr)
    throw gantry::DriverError(gantry::detail::str_format("the driver has no {}", name),
                              CUDA_ERROR_NOT_FOUND, name);
  return reinterpret_cast<Pointer>(address);
}

#define GANTRY_DRIVER(name, version)                                                       \
  [] {                                                                                     \
    static const auto pointer = require_function<PFN_##name##_v##version>(#name, version); \
    return pointer;                                                                        \
  }()

/// No exception may reach C.
template <class Body>
CUresult guarded(Body body) noexcept try {
  return body();
} catch (const gantry::DriverError& error) {
  static_cast<void>(std::fprintf(stderr, "gantry: %s\n", error.what()));
  return error.result();
} catch (const std::exception&) {
  return CUDA_ERROR_OUT_OF_MEMORY;
}

template <class Change>
CUresult change(CUfunction function, Change make) noexcept {
  if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  return guarded(
      [&] { return registry().with(function, make) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; });
}

CUresult record_image(CUresult result, const CUmodule* module, const void* image) {
  if (result == CUDA_SUCCESS) registry().note_image(*module, image);
  return result;
}

/// Prints the findings that are new. Returns false if any finding is an error.
bool check_and_report(LegacyLaunchState& state, const char* file, int line) {
  if (state.findings().empty()) return true;
  registry().refresh();
  const std::string report = state.first_report_of(state.findings());
  if (!report.empty()) {
    const std::string place =
        file != nullptr ? gantry::detail::str_format("{}:{}", file, line) : "gantry";
    static_cast<void>(std::fprintf(stderr, "%s: %s\n", place.c_str(), report.c_str()));
  }
  return state.findings().errors.empty();
}

}  // namespace

CUresult gantry_cuParamSetv(CUfunction function, int offset, const void* value, unsigned size) {
  return change(function, [&](LegacyLaunchState& state) {
    return state.set(offset, value, size, Setter::bytes);
  });
}

CUresult gantry_cuParamSeti(CUfunction function, int offset, unsigned value) {
  return change(function, [&](LegacyLaunchState& state) {
    return state.set(offset, &value, sizeof value, Setter::integer);
  });
}

CUresult gantry_cuParamSetf(CUfunction function, int offset, float value) {
  return change(function, [&](LegacyLaunchState& state) {
    return state.set(offset, &value, sizeof value, Setter::floating);
  });
}

CUresult gantry_cuParamSetSize(CUfunction function, unsigned size) {
  return change(function, [&](LegacyLaunchState& state) { return state.set_size(size), true; });
}

// A module's texture references reach its kernels without it.
CUresult gantry_cuParamSetTexRef(CUfunction function, int unit, CUtexref texture) {
  return change(function, [&](LegacyLaunchState& /*state*/) {
    return unit == CU_PARAM_TR_DEFAULT && texture != nullptr;
  });
}

CUresult gantry_cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  return change(function, [&](LegacyLaunchState& state) {
    if (x < 1 || y < 1 || z < 1 || x > 1024 || y > 1024 || z > 64) return false;
    state.block = {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
    return true;
  });
}

CUresult gantry_cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
  return change(function,
                [&](LegacyLaunchState& state) { return state.shared_bytes = bytes, true; });
}

CUresult gantry_legacy_launch(CUfunction function, int width, int height, CUstream stream,
                              const char* file, int line) {
  if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  return guarded([&] {
    // A copy, so that the lock is not held through a launch that blocks.
    std::array<std::byte, 256> usual;
    std::vector<std::byte> large;
    std::array<unsigned, 3> block{1, 1, 1};
    unsigned shared_bytes = 0;
    std::size_t size = 0;
    const bool is_right = registry().with(function, [&](LegacyLaunchState& state) {
      if (!check_and_report(state, file, line)) return false;
      size =
          std::min(state.wanted ? state.wanted->size : state.size.value_or(0), state.bytes.size());
      if (size > usual.size()) large.resize(size);
      std::copy_n(state.bytes.begin(), size, large.empty() ? usual.data() : large.data());
      block = state.block.value_or(block);
      shared_bytes = state.shared_bytes;
      return true;
    });
    if (!is_right) return CUDA_ERROR_INVALID_VALUE;
    void* packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, large.empty() ? usual.data() : large.data(),
                      CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    return GANTRY_DRIVER(cuLaunchKernel, 4000)(function, static_cast<unsigned>(width),
                                               static_cast<unsigned>(height), 1, block[0], block[1],
                                               block[2], shared_bytes, stream, nullptr, packed);
  });
}

CUresult(gantry_cuLaunch)(CUfunction function) {
  return gantry_legacy_launch(function, 1, 1, nullptr, nullptr, 0);
}

CUresult(gantry_cuLaunchGrid)(CUfunction function, int width, int height) {
  return gantry_legacy_launch(function, width, height, nullptr, nullptr, 0);
}

CUresult(gantry_cuLaunchGridAsync)(CUfunction function, int width, int height, CUstream stream) {
  return gantry_legacy_launch(function, width, height, stream, nullptr, 0);
}

CUresult gantry_cuCtxCreate(CUcontext* context, unsigned flags, CUdevice device) {
  return guarded([&] { return GANTRY_DRIVER(cuCtxCreate, 3020)(context, flags, device); });
}

CUresult gantry_cuModuleLoad(CUmodule* module, const char* path) {
  return guarded([&] {
    const CUresult result = GANTRY_DRIVER(cuModuleLoad, 2000)(module, path);
    if (result == CUDA_SUCCESS) registry().note_file(*module, path);
    return result;
  });
}

CUresult gantry_cuModuleLoadData(CUmodule* module, const void* image) {
  return guarded([&] {
    return record_image(GANTRY_DRIVER(cuModuleLoadData, 2000)(module, image), module, image);
  });
}

CUresult gantry_cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                                   CUjit_option* options, void** values) {
  return guarded([&] {
    return record_image(
        GANTRY_DRIVER(cuModuleLoadDataEx, 2010)(module, image, count, options, values), module,
        image);
  });
}

CUresult gantry_cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return guarded([&] {
    return record_image(GANTRY_DRIVER(cuModuleLoadFatBinary, 2000)(module, image), module, image);
  });
}

CUresult gantry_cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return guarded([&] {
    const CUresult result = GANTRY_DRIVER(cuModuleGetFunction, 2000)(function, module, name);
    if (result == CUDA_SUCCESS) registry().note_function(*function, module, name);
    return result;
  });
}

CUresult gantry_cuModuleUnload(CUmodule module) {
  return guarded([&] {
    registry().note_unload(module);  // first: another thread may get the same handle at once
    return GANTRY_DRIVER(cuModuleUnload, 2000)(module);
  });
}
