#include "abi/parameter_space.hpp"

#include <algorithm>
#include <optional>

#include "abi/layout.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

/// ptxas aligns a parameter within the constant bank, where the buffer starts at this offset.
std::optional<std::size_t> bank_offset(int sm, bool large) {
  if ((sm >= 50 && sm <= 61) || (sm >= 100 && sm <= 121)) return 0;
  if (sm >= 70 && sm <= 89) return large ? 0 : 0x160;
  if (sm == 90) return 0x210;
  return std::nullopt;
}

Placement place_from(std::span<const Extent> parameters, std::size_t base) {
  Placement placement;
  placement.offsets.reserve(parameters.size());
  for (const Extent& parameter : parameters) {
    placement.offsets.push_back(align_up(base + placement.size, parameter.align) - base);
    placement.size = placement.offsets.back() + parameter.size;
  }
  return placement;
}

}  // namespace

std::string too_many_bytes(std::size_t total, std::size_t limit) {
  return str_format(
      "the parameters take {} bytes, and the limit is {}{}; put the large ones in a buffer", total,
      limit, limit < parameter_limit ? " before PTX 8.1" : "");
}

Placement place_parameters(std::span<const Extent> parameters, int sm) {
  Placement plain = place_from(parameters, 0);
  if (std::ranges::all_of(parameters, [](Extent p) { return p.align <= portable_alignment; })) {
    return plain;
  }
  const auto base = bank_offset(sm, plain.size > small_parameter_limit);
  if (base) return place_from(parameters, *base);
  plain.exact = false;
  return plain;
}

}  // namespace gantry::detail
