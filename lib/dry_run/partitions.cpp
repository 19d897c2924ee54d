// Sets of multiprocessors, for green contexts. They split as an H100's do.

#include <algorithm>

#include "dry_run/driver_state.hpp"
#include "dry_run/exports.hpp"

using namespace gantry::dry_run;

namespace {

CUdevResource resource_with(unsigned count) {
  CUdevResource resource{};
  resource.type = CU_DEV_RESOURCE_TYPE_SM;
  resource.sm.smCount = count;
  return resource;
}

}  // namespace

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource* resource, CUdevResourceType type) {
  return enter(__func__, [&] {
    require(device >= 0 && device < device_count, CUDA_ERROR_INVALID_DEVICE);
    require(type == CU_DEV_RESOURCE_TYPE_SM);
    *resource = resource_with(multiprocessors);
  });
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx green, CUdevResource* resource,
                                  CUdevResourceType type) {
  return enter(__func__, [&] {
    require(type == CU_DEV_RESOURCE_TYPE_SM);
    *resource = resource_with(
        static_cast<unsigned>(usable_context(reinterpret_cast<CUcontext>(green)).sm_count));
  });
}

CUresult cuDevSmResourceSplitByCount(CUdevResource* groups, unsigned* count,
                                     const CUdevResource* whole, CUdevResource* rest,
                                     unsigned /*flags*/, unsigned least) {
  return enter(__func__, [&] {
    constexpr unsigned granule = 8;
    constexpr unsigned in_whole_granules = 120;
    const unsigned total = whole->sm.smCount;
    require(least <= total);
    const unsigned size = (std::max(least, 1U) + granule - 1) / granule * granule;
    const unsigned most = std::min(total, in_whole_granules) / size;
    *count = groups != nullptr ? std::min(*count, most) : most;
    if (groups != nullptr) std::fill_n(groups, *count, resource_with(size));
    if (rest != nullptr) *rest = resource_with(total - (*count * size));
  });
}

/// A description is never freed, so its handle is just the number of multiprocessors.
CUresult cuDevResourceGenerateDesc(CUdevResourceDesc* description, CUdevResource* resources,
                                   unsigned count) {
  return enter(__func__, [&] {
    std::uintptr_t total = 0;
    for (const CUdevResource& resource : std::span{resources, count}) total += resource.sm.smCount;
    require(total != 0 && total <= multiprocessors);
    *description = reinterpret_cast<CUdevResourceDesc>(total);
  });
}
