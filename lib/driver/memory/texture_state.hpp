#pragma once

#include <gantry/driver/texture.hpp>

#include "driver/operation.hpp"
#include "driver/resource.hpp"

namespace gantry::detail {

struct TexelFormat {
  CUarray_format format;
  unsigned channels;

  friend bool operator==(const TexelFormat&, const TexelFormat&) = default;
};

/// Throws `ArgumentError` for a type that no array or texture can hold.
TexelFormat texel_format_of(const Type& element, Where where);

/// Of a surface too.
struct TextureState final : Resource {
  TextureState(const ContextState& in, Where where);
  TextureState(const TextureState&) = delete;
  TextureState& operator=(const TextureState&) = delete;
  ~TextureState() override;

  [[nodiscard]] std::uint64_t points_to() const noexcept override;

  Context context;
  Reference owner;
  CUtexObject texture = 0;
  CUsurfObject surface = 0;
  TexelFormat texel = {};
  CUDA_RESOURCE_DESC resource = {};
  CUDA_TEXTURE_DESC sampling = {};
};

void bind_reference(const Operation& call, CUmodule module, const std::string& symbol,
                    const TextureState& texture);

}  // namespace gantry::detail
