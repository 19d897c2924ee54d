#include <string_view>

#include "driver/api.hpp"
#include "dry_run/exports.hpp"

/// Its presence tells Gantry that this driver is the stand-in.
extern "C" const char gantry_runs_no_kernel = 1;

namespace {

struct EntryPoint {
  std::string_view name;
  int version;
  void* address;
};

// cuda.h gives these names to other versions than the ones that are defined here.
#undef cuCtxCreate
#undef cuGraphAddDependencies
#undef cuStreamGetCaptureInfo
#define cuCtxCreate cuCtxCreate_v2                        // NOLINT(readability-identifier-naming)
#define cuGraphAddDependencies cuGraphAddDependencies_v2  // NOLINT(readability-identifier-naming)
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v2  // NOLINT(readability-identifier-naming)

// The cast holds each function to the type that its version promises.
#define GANTRY_ENTRY(name, version) \
  {#name, version, reinterpret_cast<void*>(static_cast<PFN_##name##_v##version>(&(name)))},

// clang-format off
const EntryPoint entry_points[] = {
    GANTRY_DRIVER_FUNCTIONS(GANTRY_ENTRY, GANTRY_ENTRY)
    {"cuStreamGetCtx", 12050, reinterpret_cast<void*>(PFN_cuStreamGetCtx_v12050{&cuStreamGetCtx_v2})},
    // From these versions on the parameters differ, so the function above must not be handed out.
    {"cuCtxCreate", 11040, nullptr},
    {"cuCtxGetDevice", 13000, nullptr},
    {"cuCtxSynchronize", 13000, nullptr},
    {"cuStreamGetCaptureInfo", 12030, nullptr},
};
// clang-format on

const char* error_name(CUresult error) {
#define GANTRY_ERROR(name) \
  case CUDA_ERROR_##name: return "CUDA_ERROR_" #name;
  switch (error) {
    case CUDA_SUCCESS:
      return "CUDA_SUCCESS";
      // clang-format off
    GANTRY_ERROR(ASSERT) GANTRY_ERROR(CAPTURED_EVENT) GANTRY_ERROR(CONTEXT_IS_DESTROYED)
    GANTRY_ERROR(COOPERATIVE_LAUNCH_TOO_LARGE) GANTRY_ERROR(FILE_NOT_FOUND)
    GANTRY_ERROR(INVALID_CLUSTER_SIZE)
    GANTRY_ERROR(DEINITIALIZED) GANTRY_ERROR(ILLEGAL_ADDRESS) GANTRY_ERROR(ILLEGAL_STATE)
    GANTRY_ERROR(INVALID_CONTEXT) GANTRY_ERROR(INVALID_DEVICE) GANTRY_ERROR(INVALID_HANDLE)
    GANTRY_ERROR(INVALID_IMAGE) GANTRY_ERROR(INVALID_PTX) GANTRY_ERROR(INVALID_VALUE)
    GANTRY_ERROR(LAUNCH_FAILED) GANTRY_ERROR(LAUNCH_OUT_OF_RESOURCES) GANTRY_ERROR(LAUNCH_TIMEOUT)
    GANTRY_ERROR(MISALIGNED_ADDRESS) GANTRY_ERROR(NOT_FOUND) GANTRY_ERROR(NOT_INITIALIZED)
    GANTRY_ERROR(NOT_READY) GANTRY_ERROR(NOT_SUPPORTED) GANTRY_ERROR(NO_BINARY_FOR_GPU)
    GANTRY_ERROR(NO_DEVICE) GANTRY_ERROR(OUT_OF_MEMORY) GANTRY_ERROR(PEER_ACCESS_ALREADY_ENABLED)
    GANTRY_ERROR(PEER_ACCESS_UNSUPPORTED) GANTRY_ERROR(STREAM_CAPTURE_INVALIDATED)
    GANTRY_ERROR(STREAM_CAPTURE_UNSUPPORTED) GANTRY_ERROR(UNKNOWN)
    GANTRY_ERROR(STREAM_CAPTURE_IMPLICIT) GANTRY_ERROR(STREAM_CAPTURE_ISOLATION)
    GANTRY_ERROR(STREAM_CAPTURE_MERGE) GANTRY_ERROR(STREAM_CAPTURE_UNJOINED)
    GANTRY_ERROR(STREAM_CAPTURE_UNMATCHED) GANTRY_ERROR(STREAM_CAPTURE_WRONG_THREAD)
    GANTRY_ERROR(NOT_PERMITTED) GANTRY_ERROR(UNSUPPORTED_PTX_VERSION)
    GANTRY_ERROR(HOST_MEMORY_ALREADY_REGISTERED) GANTRY_ERROR(HOST_MEMORY_NOT_REGISTERED)
    default: return nullptr;
      // clang-format on
  }
}

}  // namespace

CUresult cuGetProcAddress(const char* symbol, void** address, int version, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* status) {
  int newest = 0;
  if (cuDriverGetVersion(&newest) != CUDA_SUCCESS || symbol == nullptr || address == nullptr ||
      version > newest)
    return CUDA_ERROR_INVALID_VALUE;
  CUdriverProcAddressQueryResult outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  *address = nullptr;
  for (const EntryPoint& entry : entry_points) {
    if (entry.name != symbol) continue;
    if (entry.version <= version) *address = entry.address;
    outcome = *address != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
                                  : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  }
  if (status != nullptr) *status = outcome;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error_name(error);
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult /*error*/, const char** meaning) {
  *meaning = "reported by the dry-run driver";
  return CUDA_SUCCESS;
}
