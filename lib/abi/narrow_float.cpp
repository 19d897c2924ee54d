// CUDA's own conversions are not called: they need its headers, and PyTorch builds switch them off.

#include <algorithm>
#include <cmath>

#include <gantry/abi/convert.hpp>

namespace gantry::detail {

std::uint16_t round_to_16_bits(double value, int fraction_bits, Site site, const Type& parameter) {
  constexpr std::uint16_t canonical_nan = 0x7fff;
  if (std::isnan(value)) return canonical_nan;
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int infinity = ((2 * bias) + 1) << fraction_bits;
  int magnitude = 0;
  if (std::isinf(value)) {
    magnitude = infinity;
  } else if (value != 0) {
    const int exponent = std::max(std::ilogb(value), 1 - bias);
    const double significand =
        std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    // The significand's leading 1 carries into the exponent's field. A subnormal number has none.
    magnitude = ((exponent + bias - 1) << fraction_bits) + static_cast<int>(significand);
    if (magnitude >= infinity) refuse_value(site, parameter, value);
  }
  return static_cast<std::uint16_t>(std::signbit(value) ? magnitude + 0x8000 : magnitude);
}

}  // namespace gantry::detail
