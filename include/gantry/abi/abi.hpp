#pragma once

#include <cstdint>
#include <type_traits>

#include <gantry/detail/cxx20.hpp>

namespace gantry {

/// The data model that device code was compiled for.
enum class Abi : std::uint8_t {
  lp64,        ///< 64-bit Linux: 8-byte pointers and `long`.
  llp64,       ///< 64-bit Windows: 8-byte pointers, 4-byte `long`.
  ilp32,       ///< 32-bit, 8-byte fields align to 8: Windows, `-malign-double`.
  ilp32_sysv,  ///< 32-bit, 8-byte fields align to 4 inside structs.
};

namespace detail {
struct PaddedDouble {
  char padding;
  double value;
};

constexpr Abi abi_of_this_program() {
  if (sizeof(void*) == 8) return sizeof(long) == 8 ? Abi::lp64 : Abi::llp64;
  return sizeof(PaddedDouble) == 16 ? Abi::ilp32 : Abi::ilp32_sysv;
}
}  // namespace detail

/// The data model of the program that is being compiled.
inline constexpr Abi host_abi = detail::abi_of_this_program();

/// The device's `size_t`: as wide as the ABI's pointers. A struct field of this type is written
/// `DeviceSize{n}`; a parameter takes any integer.
enum class DeviceSize : std::uint64_t {};

/// The device's `long`: 8 bytes under `Abi::lp64`, otherwise 4.
// A 64-bit host launches structs as they lie in memory, so there it must be the host's own long.
enum class DeviceLong : std::conditional_t<sizeof(void*) == 8, long, std::int64_t>{};

/// A `cudaTextureObject_t` parameter, distinct from an integer and from a surface.
enum class TextureHandle : std::uint64_t {};

/// A `cudaSurfaceObject_t` parameter, distinct from an integer and from a texture.
enum class SurfaceHandle : std::uint64_t {};

}  // namespace gantry
