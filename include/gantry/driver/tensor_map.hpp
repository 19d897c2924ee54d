#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include <gantry/abi/describe.hpp>
#include <gantry/driver/pitched_buffer.hpp>

namespace gantry {

/// A tensor, and the tiles that one copy moves. Each list has the innermost dimension first.
struct TensorMapOptions {
  /// In elements. If omitted, those of the memory: its length, or its width, height and any depth.
  std::vector<std::uint64_t> sizes = {};
  /// For each dimension but the first. If omitted, those of pitched memory, or with no padding.
  std::vector<std::uint64_t> stride_bytes = {};
  std::vector<unsigned> box = {};              ///< a tile's elements in each dimension
  std::vector<unsigned> element_strides = {};  ///< the steps within a tile; 1 if omitted
  /// How a tile is permuted in shared memory, to avoid bank conflicts.
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  /// For tensors whose channels are interleaved in global memory.
  CUtensorMapInterleave interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
  /// The size of the requests that fill the L2 cache.
  CUtensorMapL2promotion l2_promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;
  bool fill_with_nan = false;  ///< what lies outside the tensor is read as NaN, and not as 0
};

namespace detail {

GANTRY_API void encode_tensor_map(CUtensorMap& map, const Region& memory, const Type& element,
                                  const TensorMapOptions& options, Where where);

template <class T>
CUtensorMap tensor_map_of(const Region& memory, const TensorMapOptions& options, Where where) {
  static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8,
                "gantry: an element of a tensor map has 1, 2, 4 or 8 bytes");
  CUtensorMap map{};
  encode_tensor_map(map, memory, outline_of<std::remove_const_t<T>>, options, where);
  return map;
}

}  // namespace detail

/// A map for tiled copies, on a GPU of sm_90 or later. It holds the address, and does not keep the
/// memory alive. Throws `ArgumentError`, with the rule that is broken, for what the driver would
/// refuse and for a tensor that reaches past the memory.
template <class T, Memory M>
[[nodiscard]] CUtensorMap tensor_map(const View<T, M>& memory, const TensorMapOptions& options,
                                     detail::Where where = detail::Where::current()) {
  return detail::tensor_map_of<T>(detail::Access::state(memory), options, where);
}

/// The same for pitched memory, which gives the sizes and strides unless the options do.
template <class T>
[[nodiscard]] CUtensorMap tensor_map(const PitchedView<T>& memory, const TensorMapOptions& options,
                                     detail::Where where = detail::Where::current()) {
  return detail::tensor_map_of<T>(detail::Access::state(memory), options, where);
}

/// The same for a whole buffer.
template <class T, Memory M>
[[nodiscard]] CUtensorMap tensor_map(const Buffer<T, M>& memory, const TensorMapOptions& options,
                                     detail::Where where = detail::Where::current()) {
  return tensor_map(memory.view(where), options, where);
}

/// The same for a whole pitched buffer.
template <class T>
[[nodiscard]] CUtensorMap tensor_map(const PitchedBuffer<T>& memory,
                                     const TensorMapOptions& options,
                                     detail::Where where = detail::Where::current()) {
  return tensor_map(memory.view(where), options, where);
}

}  // namespace gantry
