#include <algorithm>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "driver/memory/texture_state.hpp"

namespace gantry {
namespace detail {
namespace {

using Edge = Sampling::Edge;

bool is_floating(CUarray_format format) {
  return format == CU_AD_FORMAT_FLOAT || format == CU_AD_FORMAT_HALF;
}

/// The driver accepts all of these, and then reads something else than was asked for.
std::string sampling_error(const Texels& texels, CUarray_format format, const Sampling& sampling) {
  const bool is_linear = sampling.filter == Sampling::Filter::linear;
  const bool is_small = !is_floating(format) && format != CU_AD_FORMAT_SIGNED_INT32 &&
                        format != CU_AD_FORMAT_UNSIGNED_INT32;
  if (sampling.normalized_values && !is_small)
    return "only 8- and 16-bit integers can be read as normalized values";
  if (texels.array == nullptr && texels.region.pitch == 0 &&
      (is_linear || sampling.normalized_coordinates || sampling.edge != Edge::clamp)) {
    return "linear memory is fetched by index, with no filter, edge or normalized coordinates; use "
           "an Array or pitched memory";
  }
  if (is_linear && !is_floating(format) && !sampling.normalized_values) {
    return str_format("linear filtering needs reads that give floats, and these give integers; {}",
                      is_small ? "set normalized_values and read floats, or filter by nearest"
                               : "store floats, or filter by nearest");
  }
  const bool repeats = sampling.edge == Edge::wrap || sampling.edge == Edge::mirror;
  return repeats && !sampling.normalized_coordinates
             ? "wrapping and mirroring need normalized_coordinates"
             : "";
}

std::string texture_memory_error(const Call& call, const Region& memory, TexelFormat texel) {
  const auto limit = [&](CUdevice_attribute attribute) {
    return static_cast<std::size_t>(memory.context->device.attribute(attribute, call.where));
  };
  const std::size_t alignment = limit(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
  if (memory.size() == 0) return "its memory is empty";
  if (memory.address % alignment != 0)
    return str_format("its memory must start at a multiple of {} bytes, and is {} past one",
                      alignment, memory.address % alignment);
  if (memory.pitch == 0) {
    // The limit depends on the texel, and the device's attribute for it is deprecated.
    std::size_t most = 0;
    call(call.api.cuDeviceGetTexture1DLinearMaxWidth, &most, texel.format, texel.channels,
         memory.context->device.native());
    return memory.width > most
               ? str_format("it has {} texels, and the limit is {}", memory.width, most)
               : "";
  }
  const std::size_t step = limit(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT);
  if (memory.slices != 1)
    return "pitched memory gives only two dimensions; use an Array, or a view of one slice";
  if (memory.pitch % step != 0)
    return str_format(
        "its pitch is {} bytes, and must be a multiple of {}; a PitchedBuffer has such a one",
        memory.pitch, step);
  const std::size_t longest_pitch = limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH);
  if (memory.pitch > longest_pitch)
    return str_format("its pitch is {} bytes, and the limit is {}", memory.pitch, longest_pitch);
  const std::size_t widest = limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH);
  const std::size_t tallest = limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT);
  return memory.width > widest || memory.rows > tallest
             ? str_format("it is {} x {}, and the limit is {} x {}", memory.width, memory.rows,
                          widest, tallest)
             : "";
}

CUDA_RESOURCE_DESC resource_of(const Region& memory, CUarray array, TexelFormat texel) {
  CUDA_RESOURCE_DESC resource{};
  if (array != nullptr) {
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array.hArray = array;
  } else if (memory.pitch == 0) {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {memory.address, texel.format, texel.channels,
                           memory.width * memory.element_size};
  } else {
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D = {memory.address, texel.format, texel.channels,
                            memory.width,   memory.rows,  memory.pitch};
  }
  return resource;
}

CUDA_TEXTURE_DESC sampling_of(const Sampling& sampling, CUarray_format format) {
  constexpr CUaddress_mode modes[] = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_BORDER,
                                      CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_MIRROR};
  CUDA_TEXTURE_DESC description{};
  std::ranges::fill(description.addressMode, modes[static_cast<std::size_t>(sampling.edge)]);
  std::ranges::copy(sampling.border, description.borderColor);
  description.filterMode = sampling.filter == Sampling::Filter::linear ? CU_TR_FILTER_MODE_LINEAR
                                                                       : CU_TR_FILTER_MODE_POINT;
  if (!sampling.normalized_values && !is_floating(format))
    description.flags |= CU_TRSF_READ_AS_INTEGER;
  if (sampling.normalized_coordinates) description.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  return description;
}

std::shared_ptr<TextureState> make_texture(const Texels& texels, const Sampling& sampling,
                                           Where where) {
  const TexelFormat texel = texel_format_of(texels.element, where);
  const Operation call{*texels.region.context, "making a texture", {}, where};
  std::string reason = sampling_error(texels, texel.format, sampling);
  if (reason.empty() && texels.array == nullptr)
    reason = texture_memory_error(call, texels.region, texel);
  if (!reason.empty())
    throw ArgumentError(str_format("a texture of {}: {}", spelling(texels.element), reason), where);

  auto state = handle_to(std::make_shared<TextureState>(call.context, where));
  if (texels.owner != nullptr) state->owner = *texels.owner;
  state->texel = texel;
  state->resource = resource_of(texels.region, texels.array, texel);
  state->sampling = sampling_of(sampling, texel.format);
  call(call.api.cuTexObjectCreate, &state->texture, &state->resource, &state->sampling, nullptr);
  state->add_range(state->texture, 0);
  return state;
}

std::shared_ptr<TextureState> make_surface(const ArrayShape& array, const Reference& owner,
                                           Where where) {
  const Operation call{*array.context, "making a surface", {}, where};
  auto state = handle_to(std::make_shared<TextureState>(call.context, where));
  state->owner = owner;
  state->resource = resource_of(array, array.native, {});
  const CUresult result = call.api.cuSurfObjectCreate(&state->surface, &state->resource);
  if (result != CUDA_SUCCESS)
    call.fail(result, call.api.cuSurfObjectCreate.name,
              "a surface cannot be as wide, or as deep, as the largest textures");
  state->add_range(state->surface, 0);
  return state;
}

}  // namespace

TextureState::TextureState(const ContextState& in, Where where)
    : context(Context::borrow(in.native, where)) {}

TextureState::~TextureState() {
  if (texture == 0 && surface == 0) return;
  release_in(state_of(context), [&](const Api& api) {
    capture_safe_synchronize(api);  // the next object may get its handle
    if (texture != 0) api.cuTexObjectDestroy.retry_cleanup(texture);
    if (surface != 0) api.cuSurfObjectDestroy.retry_cleanup(surface);
  });
}

std::uint64_t TextureState::points_to() const noexcept {
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY)
    return reinterpret_cast<std::uintptr_t>(resource.res.array.hArray);
  return resource.resType == CU_RESOURCE_TYPE_LINEAR ? resource.res.linear.devPtr
                                                     : resource.res.pitch2D.devPtr;
}

void bind_reference(const Operation& call, CUmodule module, const std::string& symbol,
                    const TextureState& texture) {
  if (!state_of(texture.context).shares_with(call.context))
    throw ArgumentError(call.purpose() + ": the texture belongs to another context", call.where);
  // They are deprecated, so a driver that drops them must fail only this.
#define GANTRY_CALL(name, version, ...)                                                         \
  call(                                                                                         \
      DriverFunction<PFN_##name##_v##version>{                                                  \
          gantry::driver_function<PFN_##name##_v##version>(#name, version, call.where), #name}, \
      __VA_ARGS__)
  CUtexref reference = nullptr;
  GANTRY_CALL(cuModuleGetTexRef, 2000, &reference, module, symbol.c_str());
  GANTRY_CALL(cuTexRefSetFormat, 2000, reference, texture.texel.format,
              static_cast<int>(texture.texel.channels));
  GANTRY_CALL(cuTexRefSetFlags, 2000, reference, texture.sampling.flags);
  GANTRY_CALL(cuTexRefSetFilterMode, 2000, reference, texture.sampling.filterMode);
  GANTRY_CALL(cuTexRefSetBorderColor, 8000, reference,
              const_cast<float*>(texture.sampling.borderColor));
  for (int axis = 0; axis < 3; ++axis)
    GANTRY_CALL(cuTexRefSetAddressMode, 2000, reference, axis, texture.sampling.addressMode[axis]);

  const auto& memory = texture.resource.res;
  if (texture.resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    GANTRY_CALL(cuTexRefSetArray, 2000, reference, memory.array.hArray, CU_TRSA_OVERRIDE_FORMAT);
  } else if (texture.resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    GANTRY_CALL(cuTexRefSetAddress, 3020, nullptr, reference, memory.linear.devPtr,
                memory.linear.sizeInBytes);
  } else {
    const auto& rows = memory.pitch2D;
    const CUDA_ARRAY_DESCRIPTOR shape{rows.width, rows.height, rows.format, rows.numChannels};
    GANTRY_CALL(cuTexRefSetAddress2D, 4010, reference, &shape, rows.devPtr, rows.pitchInBytes);
  }
#undef GANTRY_CALL
}

}  // namespace detail

Texture::Texture(const detail::Texels& texels, const Sampling& sampling, Where where)
    : state_(detail::make_texture(texels, sampling, where)) {}

TextureHandle Texture::handle(Where where) const {
  return TextureHandle{state_.require("texture", where).texture};
}

Surface::Surface(const detail::ArrayShape& array, const detail::Reference& owner, Where where)
    : state_(detail::make_surface(array, owner, where)) {}

SurfaceHandle Surface::handle(Where where) const {
  return SurfaceHandle{state_.require("surface", where).surface};
}

}  // namespace gantry
