// Arrays have real memory. A texture or a surface is only a handle, since no kernel reads it.

#include <algorithm>

#include "dry_run/captures.hpp"
#include "dry_run/queues.hpp"

using namespace gantry::dry_run;

namespace {

std::size_t channel_bytes(CUarray_format format) {
  if (format == CU_AD_FORMAT_UNSIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT8) return 1;
  return format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16 ||
                 format == CU_AD_FORMAT_HALF
             ? 2
             : 4;
}

unsigned long long add_object(const CUDA_RESOURCE_DESC& resource) {
  usable_context();
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY)
    static_cast<void>(driver_state().arrays.at(resource.res.array.hArray));
  return reinterpret_cast<std::uintptr_t>(driver_state().textures.add(resource));
}

}  // namespace

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return enter(__func__, [&] {
    note_unsafe_call();
    const std::size_t pitch = shape->Width * shape->NumChannels * channel_bytes(shape->Format);
    require(pitch != 0 && shape->NumChannels != 3);
    *array =
        driver_state().arrays.add({&usable_context().root(), *shape, pitch,
                                   allocate_storage(pitch * std::max<size_t>(shape->Height, 1) *
                                                    std::max<size_t>(shape->Depth, 1))});
  });
}

CUresult cuArrayDestroy(CUarray array) {
  return enter(__func__, [&] {
    finish_queued_work();
    driver_state().arrays.remove(array);
  });
}

CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* /*sampling*/,
                           const CUDA_RESOURCE_VIEW_DESC* /*view*/) {
  return enter(__func__, [&] { *texture = add_object(*resource); });
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
  return enter(__func__, [&] { driver_state().textures.remove(reinterpret_cast<void*>(texture)); });
}

CUresult cuSurfObjectCreate(CUsurfObject* surface, const CUDA_RESOURCE_DESC* resource) {
  return enter(__func__, [&] { *surface = add_object(*resource); });
}

CUresult cuSurfObjectDestroy(CUsurfObject surface) {
  return enter(__func__, [&] { driver_state().textures.remove(reinterpret_cast<void*>(surface)); });
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t* width, CUarray_format format, unsigned channels,
                                            CUdevice /*device*/) {
  return enter(__func__, [&] {
    require(channels == 1 || channels == 2 || channels == 4);
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 32U;
    *width =
        static_cast<size_t>(most_bytes / std::max<size_t>(channels * channel_bytes(format), 4));
  });
}

/// The map holds the address, the sizes and the strides. No rule is checked.
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType /*type*/, cuuint32_t rank,
                                void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                                const cuuint32_t* /*box*/, const cuuint32_t* /*element_strides*/,
                                CUtensorMapInterleave /*interleave*/,
                                CUtensorMapSwizzle /*swizzle*/,
                                CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill /*fill*/) {
  return enter(__func__, [&] {
    require(rank >= 1 && rank <= 5);
    *map = {};
    std::copy_n(sizes, rank, &map->opaque[1]);
    std::copy_n(strides, rank - 1, &map->opaque[6]);
    map->opaque[0] = reinterpret_cast<std::uintptr_t>(address);
  });
}
