#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace gantry::detail {

/// The most bytes of parameters that a kernel can take up to PTX 8.0, and from 8.1.
inline constexpr std::size_t small_parameter_limit = 4352;
inline constexpr std::size_t parameter_limit = 32764;

/// The complaint about parameters that take more than a limit.
std::string too_many_bytes(std::size_t total, std::size_t limit);

/// Up to this alignment, a parameter's offset is the same on every architecture.
inline constexpr std::size_t portable_alignment = 16;

struct Extent {
  std::size_t size;
  std::size_t align;
};

struct Placement {
  std::vector<std::size_t> offsets;
  std::size_t size = 0;  ///< to the end of the last parameter
  bool exact = true;     ///< false if the offsets depend on an architecture that is not known
};

/// Places parameters as ptxas does for `sm`, which is 0 if unknown.
Placement place_parameters(std::span<const Extent> parameters, int sm);

}  // namespace gantry::detail
