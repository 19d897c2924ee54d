// The oracle is the host code of CUDA's own headers.

#include <bit>
#include <cmath>
#include <cstring>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <gantry/abi/pack.hpp>

#include "support/support.hpp"

namespace {

template <class Narrow, class Number>
unsigned short packed_bits(Number value) {
  unsigned short bits = 0;
  std::memcpy(&bits, gantry::pack<void(Narrow)>(gantry::host_abi, value).data(), sizeof bits);
  return bits;
}

/// Tries each finite value, the tie above it, and the nearest numbers on both sides of that tie.
template <class Narrow, class Convert>
void check_rounding(unsigned short infinity, Convert convert) {
  int wrong = 0;
  for (unsigned short bits = 0; bits + 1 < infinity; ++bits) {
    const double low = static_cast<float>(std::bit_cast<Narrow>(bits));
    const double high =
        static_cast<float>(std::bit_cast<Narrow>(static_cast<unsigned short>(bits + 1)));
    const double tie = (low + high) / 2;
    for (const double value : {-low, tie, std::nextafter(tie, low), -std::nextafter(tie, high)}) {
      if (packed_bits<Narrow>(value) != std::bit_cast<unsigned short>(convert(value))) ++wrong;
    }
  }
  CHECK(wrong == 0);
  CHECK(packed_bits<Narrow>(INFINITY) == infinity);
  CHECK(packed_bits<Narrow>(NAN) == std::bit_cast<unsigned short>(convert(NAN)));
  CHECK(packed_bits<Narrow>(1e-300) == 0);
  CHECK(packed_bits<Narrow>(-3) == std::bit_cast<unsigned short>(convert(-3)));
}

}  // namespace

TEST_CASE("A number is rounded to a half or a bfloat16 as CUDA rounds it") {
  check_rounding<__half>(0x7c00, [](double value) { return __double2half(value); });
  check_rounding<__nv_bfloat16>(0x7f80, [](double value) { return __double2bfloat16(value); });
}

TEST_CASE("A finite number that overflows a half or a bfloat16 is refused") {
  CHECK(packed_bits<__half>(65519.9F) == 0x7bff);
  CHECK(MESSAGE(ArgumentError, packed_bits<__half>(65520.0F)) ==
        "pack: argument 0 is 65520, which does not fit in __half");
  CHECK(MESSAGE(ArgumentError, packed_bits<__nv_bfloat16>(-1e300)) ==
        "pack: argument 0 is -1e+300, which does not fit in __nv_bfloat16");
}
