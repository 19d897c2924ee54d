#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace gantry::detail {

/// A library's class that holds one or more numbers, and whose name says how they are encoded.
struct NumberType {
  std::string_view format;  ///< of each number: "bf16", "e4m3", "float"
  std::size_t lanes = 1;
  std::size_t size = 0;

  bool operator==(const NumberType&) const = default;
};

/// A float of fewer than 32 bits or a vector of them, by its canonical name in CUDA, CUTLASS,
/// PyTorch, Eigen or the language itself. The namespace may be missing, as it is in DWARF.
std::optional<NumberType> narrow_float(std::string_view name);

/// One of CUDA's vector types, such as `float4`.
std::optional<NumberType> cuda_vector(std::string_view name);

/// Either of those.
std::optional<NumberType> number_type(std::string_view name);

}  // namespace gantry::detail
