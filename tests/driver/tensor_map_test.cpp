#include <random>

#include <cudaTypedefs.h>
#include <cuda_fp16.h>

#include <gantry/driver/tensor_map.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;

namespace {

struct TensorRig : support::Rig {
  TensorRig() {
    if (context.device().arch().number < 90) SKIP("it takes sm_90");
  }

  /// The driver's own answer for floats, with nothing omitted from the options.
  [[nodiscard]] std::optional<CUtensorMap> by_driver(DevicePtr<float> start,
                                                     TensorMapOptions all) const {
    const ContextScope scope{context};
    all.stride_bytes.push_back(0);
    CUtensorMap map{};
    const CUresult result = RAW(cuTensorMapEncodeTiled)(
        &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, static_cast<unsigned>(all.sizes.size()),
        start.native(), all.sizes.data(), all.stride_bytes.data(), all.box.data(),
        all.element_strides.data(), all.interleave, all.swizzle, all.l2_promotion,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return result == CUDA_SUCCESS ? std::optional{map} : std::nullopt;
  }
};

bool have_same_bytes(const CUtensorMap& ours, const std::optional<CUtensorMap>& theirs) {
  return theirs && std::ranges::equal(ours.opaque, theirs->opaque);
}

}  // namespace

TEST_CASE_METHOD(TensorRig, "A tensor map that is refused names its rule") {
  const Buffer<float> floats{context, 4096};
  const auto reason = [&](const TensorMapOptions& options) {
    return MESSAGE(ArgumentError, tensor_map(floats, options));
  };
  CHECK_NOTHROW(tensor_map(floats, {.box = {256}}));
  CHECK_NOTHROW(tensor_map(
      floats, {.sizes = {64, 64}, .box = {32, 8}, .swizzle = CU_TENSOR_MAP_SWIZZLE_128B}));
  CHECK(reason({.sizes = {63, 64}, .box = {4, 4}}) ==
        "making a tensor map: the stride of dimension 1 is 252 bytes, but must be a multiple of "
        "16; pad it, as a PitchedBuffer does");
  CHECK(contains(reason({.sizes = {64, 65}, .box = {4, 4}}), "reaches past the 16384 bytes"));
  CHECK(contains(reason({.sizes = {64, 0}, .box = {4, 4}}), "sizes[1] is 0"));
  CHECK(contains(reason({.sizes = {4, 1, 1, 1, 1, 1}}), "at most 5"));
  CHECK(contains(reason({.sizes = {64, 64}, .box = {4}}), "`box` has 1 number"));
  CHECK(contains(reason({.sizes = {4, 1}, .stride_bytes = {1ULL << 40U}}), "below 2^40"));
  CHECK(contains(reason({.box = {260}}), "box[0] is 260, but must be from 1 to 256"));
  CHECK(contains(reason({.box = {3}}), "has 12 bytes, but must have a multiple of 16"));
  CHECK(contains(reason({.box = {4}, .element_strides = {9}}), "from 1 to 8"));
  CHECK(contains(reason({.box = {32}, .swizzle = CU_TENSOR_MAP_SWIZZLE_64B}), "the swizzle's 64"));
  CHECK(contains(reason({.box = {4}, .interleave = CU_TENSOR_MAP_INTERLEAVE_16B}), "at least 3"));
  CHECK(contains(
      reason({.sizes = {8, 2, 2}, .box = {8, 1, 1}, .interleave = CU_TENSOR_MAP_INTERLEAVE_32B}),
      "takes the swizzle of 32"));
  CHECK(contains(MESSAGE(ArgumentError, tensor_map(floats.view(1, 64), {.box = {4}})),
                 "aligned to 16 bytes"));
  CHECK(contains(
      reason({.sizes = {8, 2, 2}, .box = {2, 1, 1}, .interleave = CU_TENSOR_MAP_INTERLEAVE_16B}),
      "has 8 bytes, but must have a multiple of 16"));
  CHECK(contains(reason({.sizes = {4, 4}, .box = {256, 256}}), "the box has 262144 bytes"));
  CHECK_NOTHROW(
      tensor_map(floats, {.sizes = {4, 4}, .box = {256, 256}, .element_strides = {1, 2}}));

  const TensorMapOptions with_nan{.box = {8}, .fill_with_nan = true};
  CHECK_NOTHROW(tensor_map(floats.as<__half>(), with_nan));
  CHECK(contains(MESSAGE(ArgumentError, tensor_map(floats.as<long long>(), with_nan)),
                 "as an integer"));
}

TEST_CASE_METHOD(TensorRig, "A tensor map takes its sizes and strides from pitched memory") {
  PitchedBuffer<float> volume{context, 63, 5, 3};
  const std::uint64_t pitch = volume.pitch_bytes();
  const PitchedView<float> part =
      volume.view({.x = 4, .y = 1, .width = 50, .height = 4, .depth = 2});
  CHECK(have_same_bytes(
      tensor_map(part, {.box = {4, 2, 1}}),
      by_driver(part.ptr(), {{50, 4, 2}, {pitch, 5 * pitch}, {4, 2, 1}, {1, 1, 1}})));
  CHECK_NOTHROW(tensor_map(volume, {.box = {4, 2, 1}}));
}

TEST_CASE_METHOD(TensorRig, "A tensor map is refused exactly when the driver or cuda.h refuses it",
                 "[gpu]") {
  Buffer<float> floats{context, std::size_t{1} << 24U};
  std::mt19937 random{7};
  const auto usually = [&](unsigned usual, std::initializer_list<unsigned> others) {
    return random() % 8 != 0 ? usual : others.begin()[random() % others.size()];
  };
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    TensorMapOptions options{.swizzle = static_cast<CUtensorMapSwizzle>(random() % 4),
                             .interleave = static_cast<CUtensorMapInterleave>(usually(0, {1, 2}))};
    std::uint64_t stride = 32;
    for (std::size_t i = 0, rank = 1 + (random() % 5); i < rank; ++i) {
      if (i != 0) options.stride_bytes.push_back((stride *= 8) + usually(0, {4, 16}));
      options.sizes.push_back(usually(4, {0, 1, 7}));
      options.box.push_back(usually(8, {0, 3, 16, 32, 257}));
      options.element_strides.push_back(usually(1, {0, 2, 9}));
    }
    const View<float> memory = floats.view(usually(0, {1, 4}), std::size_t{1} << 23U);
    const std::optional<CUtensorMap> expected = by_driver(memory.ptr(), options);
    CAPTURE(options.sizes, options.stride_bytes, options.box, options.element_strides,
            options.swizzle, options.interleave);
    // cuda.h forbids this, though the driver does not check it.
    const bool lacks_its_swizzle = options.interleave == CU_TENSOR_MAP_INTERLEAVE_32B &&
                                   options.swizzle != CU_TENSOR_MAP_SWIZZLE_32B;
    if (expected && !lacks_its_swizzle) {
      REQUIRE(have_same_bytes(tensor_map(memory, options), expected));
      ++accepted;
    } else {
      REQUIRE_THROWS_AS(tensor_map(memory, options), ArgumentError);
    }
  }
  CHECK(accepted > 500);
}
