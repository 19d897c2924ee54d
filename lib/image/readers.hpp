#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <gantry/image/contents.hpp>

#include "abi/parameter_space.hpp"

// Each reader throws Malformed, and its result points into its input.

namespace gantry::detail {

/// Also rewrites `text` into the form that the driver accepts.
ImageEntry read_ptx(std::string& text);

bool is_elf(std::string_view bytes);
bool is_cubin(std::string_view bytes);
ImageEntry read_cubin(std::string_view bytes);

/// The driver API passes an image without its size, which only its own header can tell.
std::string_view extent_of_image(const void* image);

/// Where the parameters that have bytes lie on `sm`. A cubin's offsets are its own; PTX is placed.
Placement placement_of(const KernelInfo& kernel, int sm);

/// The most bytes of parameters that a kernel of this entry may have.
inline std::size_t parameter_limit_of(const ImageEntry& entry) {
  const bool old_ptx = entry.format == Format::ptx && entry.ptx_version < 81;
  return old_ptx ? small_parameter_limit : parameter_limit;
}

}  // namespace gantry::detail
