#include <numeric>

#include <catch2/generators/catch_generators.hpp>
#include <cudaTypedefs.h>

#include <gantry/driver/tensor_map.hpp>
#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;

namespace {

struct FormsRig {
  Context context = support::start_driver();
  Stream stream{context};
  Batch batch{stream};
  Module module{context, support::built("forms.fatbin")};

  void need_sm_90() const {
    if (context.device().arch().number < 90) SKIP("this takes sm_90");
  }

  /// Calls `work(queue, round)` on the stream, then in a batch until that has replayed a graph.
  template <class Work, class Check>
  void every_way(Work work, Check check) {
    for (unsigned round = 1; round <= 7; ++round) {
      INFO("round " << round);
      round == 1 ? work(stream, round) : work(batch, round);
      batch.submit();
      check(round);
    }
  }
};

}  // namespace

TEST_CASE("cover gives each element a thread") {
  static_assert(cover(1000, 256).grid == Dim3{4} && cover(1024, 256).grid == Dim3{4});
  static_assert(cover({100, 9, 2}, {32, 8}).grid == Dim3{4, 2, 2} && cover(0, 256).grid.x == 0);
  CHECK(cover(std::uint64_t{1} << 40U, 1024).grid.x == 1U << 30U);
  CHECK(cover(5, {32, 8}).block == Dim3{32, 8});
  CHECK(contains(MESSAGE(ArgumentError, cover(-1, 256)), "negative"));
  CHECK(contains(MESSAGE(ArgumentError, cover(UINT64_MAX, 256)), "too large"));
}

TEST_CASE("Every form reaches the driver, on a stream and in a batch", "[dry]") {
  FormsRig rig;
  const auto announce = rig.module.kernel<void(unsigned*, unsigned)>("announce");
  rig.every_way(
      [&](auto& queue, unsigned round) {
        announce(queue, {.grid = 4 * round, .block = 1, .cluster = 4, .cooperative = true}, nullptr,
                 round);
        announce(queue, {.grid = 1, .block = 1, .programmatic = true, .priority = -2}, nullptr,
                 round);
      },
      [](unsigned round) {
        const auto launches = dry_run::launches();
        const dry_run::Launch& first = launches.at((2 * round) - 2);
        CHECK((first.grid.x == 4 * round && first.cluster == Dim3{4} && first.cooperative &&
               !first.programmatic));
        CHECK((launches.back().programmatic && launches.back().priority == -2 &&
               !launches.back().cooperative));
      });
}

TEST_CASE("A cluster or a cooperative grid that cannot be is refused") {
  FormsRig rig;
  rig.need_sm_90();
  const auto kernel = rig.module.kernel<void(unsigned*, unsigned)>("announce");
  const auto refusal = [&](const LaunchConfig& config) {
    const std::string message = MESSAGE(ArgumentError, kernel(rig.stream, config, nullptr, 0));
    CHECK(MESSAGE(ArgumentError, kernel(rig.batch, config, nullptr, 0)) == message);
    return message;
  };
  CHECK(refusal({.grid = 6, .block = 1, .cluster = 4}) ==
        "announce: grid.x is 6, which is no multiple of the cluster of 4 x 1 x 1");
  CHECK(contains(refusal({.grid = 32, .block = 1, .cluster = 32}), "has 32 blocks"));
  CHECK(contains(refusal({.grid = 2, .block = 1, .cluster = {2, 0}}), "has no block"));
  const unsigned resident = kernel.resident_blocks(256);
  CHECK(contains(refusal({.grid = resident + 1, .block = 256, .cooperative = true}),
                 "holds " + std::to_string(resident) + " of 256 threads"));

  const Module fixed{rig.context,
                     support::ptx(".entry k() .reqnctapercluster 2 { ret; }", "8.0", "sm_90")};
  CHECK(contains(MESSAGE(ArgumentError, fixed.kernel<void()>("k")(
                                            rig.stream, {.grid = 4, .block = 1, .cluster = 4})),
                 "the kernel declares 2 x 1 x 1"));
}

TEST_CASE("Blocks of a cluster share memory", "[gpu]") {
  FormsRig rig;
  rig.need_sm_90();
  const auto sum = rig.module.kernel<void(unsigned*, unsigned)>("sum_across_cluster");
  Buffer<unsigned> sums{rig.context, 128};
  for (const unsigned size : {2U, 8U, 16U}) {
    rig.every_way(
        [&](auto& queue, unsigned round) {
          sum(queue, {.grid = 16 * round, .block = 32, .cluster = size}, sums, round);
        },
        [&](unsigned round) {
          CHECK(sums.view(0, 16UL * round).to_vector(rig.stream) ==
                std::vector(16UL * round, size * round));
        });
  }
}

TEST_CASE("The largest cooperative grid synchronises", "[gpu]") {
  FormsRig rig;
  const auto sum = rig.module.kernel<void(unsigned*, unsigned*, unsigned)>("sum_across_grid");
  const unsigned most = sum.resident_blocks(128, 20000);
  Buffer<unsigned> parts{rig.context, most};
  Buffer<unsigned> sums{rig.context, most};
  const auto blocks = [&](unsigned round) { return round % 2 == 1 ? most : round; };
  rig.every_way(
      [&](auto& queue, unsigned round) {
        sum(queue,
            {.grid = blocks(round), .block = 128, .shared_bytes = 20000, .cooperative = true},
            parts, sums, round);
      },
      [&](unsigned round) {
        CHECK(sums.view(0, blocks(round)).to_vector(rig.stream) ==
              std::vector(blocks(round), blocks(round) * round));
      });

  // The driver's own limit is the same.
  const ContextScope scope{rig.context};
  std::array<std::uint64_t, 3> zeros{};
  void* arguments[] = {zeros.data(), &zeros[1], &zeros[2]};
  CHECK(RAW(cuLaunchCooperativeKernel)(sum.native(), most + 1, 1, 1, 128, 1, 1, 20000, nullptr,
                                       arguments) == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
}

TEST_CASE("A kernel overlaps the one before only if it is programmatic", "[gpu]") {
  FormsRig rig;
  rig.need_sm_90();
  const auto await_next = rig.module.kernel<void(unsigned*, unsigned)>("await_next");
  const auto announce = rig.module.kernel<void(unsigned*, unsigned)>("announce");
  Buffer<unsigned> flags{rig.context, 2};
  for (const bool programmatic : {true, false}) {
    flags.fill(rig.stream, 0);
    rig.every_way(
        [&](auto& queue, unsigned round) {
          await_next(queue, support::one_thread, flags, round);
          announce(queue, {.grid = 1, .block = 1, .programmatic = programmatic}, flags, round);
        },
        [&](unsigned round) {
          CHECK(flags.to_vector(rig.stream) == std::vector{round, programmatic ? 1U : 0U});
        });
  }
}

TEST_CASE("A priority reaches the driver, and a typed launch is right under capture", "[gpu]") {
  const FormsRig rig;
  rig.need_sm_90();
  Buffer<unsigned> flag{rig.context, 1};
  const auto announce = rig.module.kernel<void(unsigned*, unsigned)>("announce");
  support::Capture capture{rig.stream};
  announce(rig.stream, {.grid = 1, .block = 1, .priority = -1}, flag, 7);
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  std::size_t count = 0;
  REQUIRE(driver_function<PFN_cuStreamGetCaptureInfo_v11030>("cuStreamGetCaptureInfo", 11030)(
              rig.stream.native(), &status, nullptr, nullptr, &nodes, &count) == CUDA_SUCCESS);
  CUkernelNodeAttrValue value{};
  CALL(cuGraphKernelNodeGetAttribute, nodes[0], CU_LAUNCH_ATTRIBUTE_PRIORITY, &value);
  CHECK(value.priority == -1);
  capture.end();
  capture.replay();
  CHECK(flag.to_vector(rig.stream) == std::vector{7U});
}

TEST_CASE("A tensor map is an argument like any other", "[gpu]") {
  FormsRig rig;
  rig.need_sm_90();
  constexpr int width = 64;
  std::vector<int> matrix(std::size_t{width} * 32);
  std::iota(matrix.begin(), matrix.end(), 0);
  Buffer<int> source{rig.context, matrix.size()};
  Buffer<int> tile{rig.context, 32};
  source.upload(rig.stream, matrix);
  const auto fetch = rig.module.kernel<void(int, CUtensorMap, int, int*)>("fetch_tile");

  rig.every_way(
      [&](auto& queue, unsigned round) {
        const CUtensorMap map =
            tensor_map(source.view(std::size_t{width} * round, std::size_t{width} * 16),
                       {.sizes = {width, 16}, .box = {8, 4}});
        fetch(queue, support::one_thread, 16, map, 2, tile);
      },
      [&](unsigned round) {
        std::vector<int> expected(32);
        for (int i = 0; int& value : expected)
          value = ((static_cast<int>(round) + 2 + (i / 8)) * width) + 16 + (i % 8), ++i;
        CHECK(tile.to_vector(rig.stream) == expected);
      });
}

TEST_CASE("A driver function that is not there is an error") {
  support::start_driver();
  CHECK(contains(MESSAGE(DriverError, driver_function<PFN_cuInit_v2000>("cuNothing", 2000)),
                 "has no cuNothing"));
}

TEST_CASE("Resources, occupancy and timing are the driver's", "[gpu]") {
  const support::Rig rig;
  const auto hungry = rig.module.kernel<void(float*)>("hungry");
  CHECK(hungry.resources().registers >= 120);
  CHECK(hungry.resources().max_threads <= 65536 / 120);
  CHECK(rig.module.function("measure_with_tile").resources().static_shared_bytes == 16384);
  CHECK(rig.module.function("measure_bounded").best_block_size() == 128);

  const auto threads_resident = [&](unsigned block) {
    return block * hungry.resident_blocks(block);
  };
  for (unsigned block = 32; block <= hungry.resources().max_threads; block += 32) {
    CHECK(threads_resident(hungry.best_block_size()) >= threads_resident(block));
  }

  // It sleeps 100 times, for up to 2 ms each.
  Buffer<int> out{rig.context, 1};
  const auto slow = rig.module.kernel<void(int*, int)>("slow_store");
  CHECK(milliseconds_on(rig.stream, [&] { slow(rig.stream, support::one_thread, out, 1); }) > 1);
}

TEST_CASE("With __block_size__, the grid still counts blocks", "[nvrtc]") {
  FormsRig rig;
  rig.need_sm_90();
  if (CUDA_VERSION < 13000) SKIP("__block_size__ takes CUDA 13");
  dry_run::on_launch("count", [](const dry_run::Launch& launch) {
    *launch.argument<unsigned*>(0) = launch.grid.x * 2;  // the driver's grid counts clusters
  });
  Buffer<unsigned> blocks{rig.context, 1};
  for (const Format format : {Format::ptx, Format::cubin}) {
    const Image image = compile(R"(extern "C" __global__ void __block_size__((32, 1, 1), (2, 1, 1))
        count(unsigned* out) { *out = gridDim.x; })",
                                {.arch = rig.context.device().arch(), .format = format});
    const auto bound = Module{rig.context, image}.kernel<void(unsigned*)>("count");
    for (const auto& count : {bound, Kernel<void(unsigned*)>::adopt(rig.context, bound.native())}) {
      rig.every_way(
          [&](auto& queue, unsigned round) {
            LaunchConfig config = cover(64 * round, 32);
            if (round % 3 == 0) config.cluster = 2;
            count(queue, config, blocks);
          },
          [&](unsigned round) { CHECK(blocks.to_vector(rig.stream) == std::vector{2 * round}); });
      CHECK(contains(MESSAGE(ArgumentError, count(rig.stream, {.grid = 3, .block = 32}, blocks)),
                     "no multiple of the kernel's cluster of 2"));
    }
  }
}

TEST_CASE("A kernel's own rules for clusters are followed", "[nvrtc]") {
  FormsRig rig;
  rig.need_sm_90();
  for (const Format format : {Format::ptx, Format::cubin}) {
    const Module module{rig.context,
                        compile(R"(
        extern "C" __global__ void __cluster_dims__(16) large() {}
        extern "C" __global__ void __launch_bounds__(128, 1, 4) bounded() {})",
                                {.arch = rig.context.device().arch(), .format = format})};
    const auto large = module.kernel<void()>("large");
    const auto bounded = module.kernel<void()>("bounded");
    CHECK(large.resident_blocks(32) >= 16);
    const auto adopted = Kernel<void()>::adopt(rig.context, large.native());
    rig.every_way(
        [&](auto& queue, unsigned round) {
          large(queue, {.grid = 16 * round, .block = 32});
          adopted(queue, {.grid = 16, .block = 32});
          bounded(queue, {.grid = 8, .block = 32, .cluster = 4});
          CHECK(contains(
              MESSAGE(ArgumentError, bounded(queue, {.grid = 8, .block = 32, .cluster = 8})),
              "the kernel allows 4 (its .maxclusterrank"));
        },
        [&](unsigned) { rig.stream.synchronize(); });
  }
  const auto open =
      Module{rig.context, support::ptx(".entry k() .explicitcluster { ret; }", "8.0", "sm_90")}
          .kernel<void()>("k");
  const auto declared =
      Module{rig.context, support::ptx(".entry k() .reqnctapercluster 16 { ret; }", "8.0", "sm_90")}
          .kernel<void()>("k");
  rig.every_way(
      [&](auto& queue, unsigned) {
        CHECK(contains(MESSAGE(ArgumentError, open(queue, support::one_thread)),
                       "requires a cluster"));
        CHECK_THROWS_AS(
            Kernel<void()>::adopt(rig.context, open.native())(queue, support::one_thread),
            ArgumentError);
        open(queue, {.grid = 16, .block = 1, .cluster = 16});
        declared(queue, {.grid = 16, .block = 1});
      },
      [&](unsigned) { rig.stream.synchronize(); });
}

TEST_CASE("Code that has no wait in it is launched in order, though it is called programmatic",
          "[nvrtc]") {
  FormsRig rig;
  rig.need_sm_90();
  const auto await_next = rig.module.kernel<void(unsigned*, unsigned)>("await_next");
  const bool is_old = GENERATE(true, false);
  const Image image = compile(
      R"(extern "C" __global__ void announce(unsigned* flags, unsigned round) { *flags = round; })",
      {.arch = is_old ? Arch::parse("sm_75") : rig.context.device().arch(),
       .format = is_old ? Format::ptx : Format::cubin});
  const auto announce = Module{rig.context, image}.kernel<void(unsigned*, unsigned)>("announce");
  Buffer<unsigned> flags{rig.context, 2};
  flags.fill(rig.stream, 0);
  rig.every_way(
      [&](auto& queue, unsigned round) {
        await_next(queue, support::one_thread, flags, round);
        announce(queue, {.grid = 1, .block = 1, .programmatic = true}, flags, round);
      },
      [&](unsigned round) {
        if (driver_info().dry_run) {
          CHECK(dry_run::launches().back().programmatic == !is_old);
        } else {
          CHECK(flags.to_vector(rig.stream) == std::vector{round, 0U});
        }
      });
}
