#include "driver/green.hpp"

#include <utility>
#include <vector>

#include "detail/format.hpp"

namespace gantry::detail {
namespace {

/// The device's multiprocessors in the smallest groups that it can be split into.
std::vector<CUdevResource> smallest_groups(const Call& call, Device device) {
  CUdevResource whole{};
  call(call.api.cuDeviceGetDevResource, device.native(), &whole, CU_DEV_RESOURCE_TYPE_SM);
  std::vector<CUdevResource> groups(whole.sm.smCount);
  unsigned count = whole.sm.smCount;
  CUdevResource rest{};
  call(call.api.cuDevSmResourceSplitByCount, groups.data(), &count, &whole, &rest, 0, 1);
  groups.resize(count);
  if (rest.type == CU_DEV_RESOURCE_TYPE_SM && rest.sm.smCount != 0) groups.push_back(rest);
  return groups;
}

}  // namespace

CUgreenCtx create_green_context(const Call& call, Device device, unsigned count, unsigned first) {
  const Api& api = call.api;
  if (!api.stream_contexts) {
    call.fail(CUDA_ERROR_NOT_SUPPORTED, api.cuGreenCtxCreate.name,
              str_format("it takes a driver for CUDA 12.5, and this one is for {}",
                         cuda_version_text(api.info.version)));
  }
  const std::vector<CUdevResource> groups = smallest_groups(call, device);
  std::vector<CUdevResource> chosen;
  unsigned total = 0;
  unsigned taken = 0;
  for (const CUdevResource& group : groups) {
    const unsigned start = std::exchange(total, total + group.sm.smCount);
    if (start < first && first < total) {
      throw ArgumentError(
          str_format("{}: it cannot start at multiprocessor {}, since {} to {} are one "
                     "group; start at {} or {}",
                     call.purpose(), first, start, total - 1, start, total),
          call.where);
    }
    if (start < first || taken >= count) continue;
    chosen.push_back(group);
    taken += group.sm.smCount;
  }
  if (count == 0) throw ArgumentError(call.purpose() + ": it needs a multiprocessor", call.where);
  if (taken < count) {
    throw ArgumentError(str_format("{}: it cannot have {} from number {}, since the device has {}",
                                   call.purpose(), counted(count, "multiprocessor"), first, total),
                        call.where);
  }
  CUdevResourceDesc description = nullptr;
  call(api.cuDevResourceGenerateDesc, &description, chosen.data(),
       static_cast<unsigned>(chosen.size()));
  CUgreenCtx green = nullptr;
  call(api.cuGreenCtxCreate, &green, description, device.native(), CU_GREEN_CTX_DEFAULT_STREAM);
  return green;
}

unsigned multiprocessors_of(const Call& call, CUgreenCtx green) {
  CUdevResource resource{};
  call(call.api.cuGreenCtxGetDevResource, green, &resource, CU_DEV_RESOURCE_TYPE_SM);
  return resource.sm.smCount;
}

}  // namespace gantry::detail
