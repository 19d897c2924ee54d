#include <algorithm>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "driver/memory/texture_state.hpp"
#include "driver/memory/transfer.hpp"

namespace gantry::detail {
namespace {

struct OwnedArray final : ArrayShape, Resource {
  explicit OwnedArray(const Context& in) : owner(in) { context = &state_of(in); }
  OwnedArray(const OwnedArray&) = delete;
  OwnedArray& operator=(const OwnedArray&) = delete;

  ~OwnedArray() override {
    if (native == nullptr) return;
    release_in(*context, [&](const Api& api) {
      capture_safe_synchronize(api);
      api.cuArrayDestroy.retry_cleanup(native);
    });
  }

  Context owner;
};

const Type& first_channel_of(const Type& texel) {
  if (texel.kind == Kind::array) return *texel.element;
  return texel.field_count != 0 ? *texel.fields[0].type : texel;
}

std::optional<CUarray_format> channel_format(const Type& type) {
  if (type.name == "__half") return CU_AD_FORMAT_HALF;
  if (type.kind == Kind::floating && type.size == 4) return CU_AD_FORMAT_FLOAT;
  if (!is_integer(type) || type.size > 4) return std::nullopt;
  constexpr CUarray_format formats[2][3] = {
      {CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_UNSIGNED_INT32},
      {CU_AD_FORMAT_SIGNED_INT8, CU_AD_FORMAT_SIGNED_INT16, CU_AD_FORMAT_SIGNED_INT32}};
  return formats[type.kind == Kind::signed_integer ? 1 : 0][type.size / 2];
}

void enqueue_array_copy(const StreamOperation& call, const ArrayShape& array, const Region& other,
                        bool to_array) {
  CUDA_MEMCPY3D copy = box_copy(other, other);
  (to_array ? copy.dstMemoryType : copy.srcMemoryType) = CU_MEMORYTYPE_ARRAY;
  (to_array ? copy.dstArray : copy.srcArray) = array.native;
  (to_array ? copy.dstDevice : copy.srcDevice) = 0;
  call.make_current();
  call.note_use(other.address);
  call(call.api.cuMemcpy3DAsync, &copy, call.stream);
}

}  // namespace

TexelFormat texel_format_of(const Type& element, Where where) {
  if (element.name == "__half2") return {CU_AD_FORMAT_HALF, 2};
  const Type& channel = first_channel_of(element);
  const auto format = channel_format(channel);
  const std::size_t channels = element.size / channel.size;
  const bool is_uniform = element.kind != Kind::record ||
                          (channels == element.field_count &&
                           std::ranges::all_of(fields(element), [&](const Field& field) {
                             return channel_format(*field.type) == format;
                           }));
  if (format && is_uniform && (channels == 1 || channels == 2 || channels == 4))
    return {*format, static_cast<unsigned>(channels)};
  throw ArgumentError(
      str_format("a texel is 1, 2 or 4 of one type, which is float, __half or an integer "
                 "of up to 32 bits, and {} is not{}",
                 spelling(element), channels == 3 ? "; add a fourth channel" : ""),
      where);
}

Unique<const ArrayShape> allocate_array(const Context& context, const Type& element,
                                        std::size_t width, std::size_t height, std::size_t depth,
                                        Where where) {
  const TexelFormat texel = texel_format_of(element, where);
  const std::string extent = str_format("an array of {} x {} x {}", width, height, depth);
  const Operation call{state_of(context, where), "allocating", extent, where};
  const auto limit = [&](CUdevice_attribute attribute) {
    return static_cast<std::size_t>(context.device().attribute(attribute, where));
  };
  const auto refuse_above = [&](std::size_t size, CUdevice_attribute attribute,
                                std::string_view name) {
    if (size != 0 && size <= limit(attribute)) return;
    throw ArgumentError(str_format("{}: its {} is {}, and {} allows 1 to {}", call.purpose(), name,
                                   size, call.context.device_text, limit(attribute)),
                        where);
  };
  // A volume that is too deep for the usual limits may fit the narrower alternate ones.
  const bool is_deep = depth > limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH) &&
                       width <= limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE) &&
                       height <= limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE);
  if (depth != 0) {
    refuse_above(width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, "width");
    refuse_above(height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, "height");
    refuse_above(depth,
                 is_deep ? CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE
                         : CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
                 "depth");
  } else if (height != 0) {
    refuse_above(width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, "width");
    refuse_above(height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, "height");
  } else {
    refuse_above(width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, "width");
  }

  auto array = handle_to(std::make_shared<OwnedArray>(context));
  static_cast<Region&>(*array) = {&call.context,
                                  0,
                                  element.size,
                                  width,
                                  std::max<std::size_t>(height, 1),
                                  0,
                                  "the array",
                                  std::max<std::size_t>(depth, 1)};
  const bool fits_a_surface =
      !is_deep && (height != 0 || width <= limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH));
  const CUDA_ARRAY3D_DESCRIPTOR description{
      width,        height,         depth,
      texel.format, texel.channels, fits_a_surface ? unsigned{CUDA_ARRAY3D_SURFACE_LDST} : 0U};
  CUarray native = nullptr;
  call(call.api.cuArray3DCreate, &native, &description);
  array->native = native;
  array->add_range(reinterpret_cast<std::uintptr_t>(native), 0);
  return array;
}

void upload_array(const ArrayShape& to, StreamRef stream, const void* from, std::size_t count,
                  Where where) {
  require_size(to, count, "source", where);
  const StreamOperation call{*to.context, "uploading to", to.name, stream, where};
  send_from_host(call, from, count * to.element_size, [&](const void* source) {
    enqueue_array_copy(call, to, on_host(source, to), true);
  });
}

void download_array(const ArrayShape& from, StreamRef stream, void* to, std::size_t count,
                    Where where) {
  require_size(from, count, "destination", where);
  const StreamOperation call{*from.context, "downloading", from.name, stream, where};
  call.refuse_capture();
  copy_pageable(call, [&] { enqueue_array_copy(call, from, on_host(to, from), false); });
}

void copy_array(const ArrayShape& array, const Region& other, bool to_array, StreamRef stream,
                Where where) {
  const bool is_one_run = other.pitch == 0;
  if (is_one_run) require_size(array, other.size(), to_array ? "source" : "destination", where);
  if (!is_one_run) require_shape(to_array ? array : other, to_array ? other : array, where);
  const StreamOperation call{*array.context, "copying", array.name, stream, where};
  call.require_alive(*other.context);
  enqueue_array_copy(call, array,
                     is_one_run ? on_host(DevicePtr<void>{other.address}.native(), array) : other,
                     to_array);
}

}  // namespace gantry::detail
