// The kernels of tests/triton, through the headers that gantry bind writes for them.

#include <numeric>

#include <gantry/dry_run/dry_run.hpp>

#include "copy_tile.gantry.hpp"
#include "row_sums.gantry.hpp"
#include "scale_add.gantry.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::contains;

TEST_CASE("A Triton kernel gets its block, its shared memory and its hidden parameters", "[dry]") {
  const Context context = support::start_driver();
  const Stream stream{context};
  const auto gpu = kernels::row_sums::load(context);
  Buffer<int> sums{context, 3};
  Buffer<int> rows{context, 600};
  Batch batch{stream};
  gpu.row_sums(stream, 3, rows, sums, 200);
  gpu.row_sums(batch, 3, rows, sums, 200);
  batch.submit();

  const auto launches = dry_run::launches();
  REQUIRE(launches.size() == 2);
  for (const dry_run::Launch& launch : launches) {
    CHECK(launch.grid == Dim3{3});
    CHECK(launch.block == Dim3{256});
    CHECK(launch.shared_bytes == 32);
    REQUIRE(launch.arguments.size() == 5);
    CHECK(launch.argument<int>(2) == 200);
    CHECK(launch.argument<CUdeviceptr>(3) == 0);
    CHECK(launch.argument<CUdeviceptr>(4) == 0);
  }
}

TEST_CASE("An argument that breaks what Triton assumed is refused") {
  const Context context = support::start_driver();
  const Stream stream{context};
  const auto gpu = kernels::scale_add::load(context);
  Buffer<__half> x{context, 64};
  Buffer<float> y{context, 64};
  CHECK(contains(MESSAGE(ArgumentError, gpu.scale_add(stream, 1, x, y.view(1, 32), y, 2, 32)),
                 "scale_add: argument 1 is not at an address that is a multiple of 16"));
  CHECK(contains(MESSAGE(ArgumentError, gpu.scale_add(stream, 1, x, y, y, 2, 33)),
                 "scale_add: argument 4 is not a multiple of 16"));
  CHECK_NOTHROW(gpu.scale_add(stream, 1, x, y.view(4, 32), y.view(4, 32), 2, 32));
}

TEST_CASE("Triton metadata that cannot be right is refused") {
  const Context context = support::start_driver();
  const Module module{context, kernels::row_sums::image()};
  using RowSums = TritonKernel<void(const int*, int*, int)>;
  const auto refusal = [&](const TritonMetadata& metadata) {
    return MESSAGE(Error, RowSums(module, "row_sums", metadata));
  };
  CHECK_NOTHROW(RowSums(module, "row_sums", {.warps = 8, .unused_pointers = 2}));
  CHECK(contains(refusal({.unused_pointers = 1}), "the host declares 4 parameters"));
  CHECK(contains(refusal({.unused_pointers = 3}), "more than 2 unused pointers"));
  CHECK(contains(refusal({.divisibility = {12}}), "no power of two"));
  CHECK(contains(refusal({.divisibility = {1, 1, 1, 1}}), "more parameters than"));
  CHECK(contains(refusal({.scratch_bytes = 8}), "does not end in a pointer"));
}

TEST_CASE("Triton's scratch memory must be enough for the grid") {
  const Context context = support::start_driver();
  if (context.device().arch().number != 90) SKIP("this takes sm_90");
  const Stream stream{context};
  const auto gpu = kernels::copy_tile::load(context);
  Buffer<float> matrix{context, std::size_t{64} * 64};
  Buffer<std::byte> scratch{context, gpu.copy_tile.scratch_bytes(1)};
  CHECK(contains(MESSAGE(ArgumentError, gpu.copy_tile(stream, 2, matrix, 64, scratch)),
                 "this grid needs 256 bytes of scratch memory, and argument 2 has 128"));
  CHECK(contains(MESSAGE(ArgumentError, gpu.copy_tile(stream, 1, matrix, 64, nullptr)), "has 0"));
}

TEST_CASE("Triton kernels compute what the CPU does", "[gpu]") {
  const Context context = support::start_driver();
  const Stream stream{context};
  constexpr std::size_t count = 4096;
  std::vector<float> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  Buffer<float> y{context, count};
  y.upload(stream, numbers);

  SECTION("with halves") {
    Buffer<__half> x{context, count};
    x.upload(stream, std::vector<__half>(count, __float2half(1.5F)));
    kernels::scale_add::load(context).scale_add(stream, 4, x, y, y, 2, count);
    for (float& number : numbers) number += 3;
    CHECK(y.to_vector(stream) == numbers);
  }
  SECTION("with shared memory") {
    std::vector<int> rows(400);
    std::iota(rows.begin(), rows.end(), 0);
    Buffer<int> x{context, rows.size()};
    Buffer<int> sums{context, 2};
    x.upload(stream, rows);
    kernels::row_sums::load(context).row_sums(stream, 2, x, sums, 200);
    CHECK(sums.to_vector(stream) == std::vector{19900, 59900});
  }
  SECTION("with scratch memory") {
    if (context.device().arch().number != 90) SKIP("this takes sm_90");
    const auto gpu = kernels::copy_tile::load(context);
    Buffer<std::byte> scratch{context, gpu.copy_tile.scratch_bytes(2)};
    gpu.copy_tile(stream, 2, y, 64, scratch);
    std::copy(numbers.begin() + (count / 2), numbers.end(), numbers.begin());
    CHECK(y.to_vector(stream) == numbers);
  }
}
