#include <fstream>
#include <future>

#include <unistd.h>

#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;

namespace {

unsigned folded(unsigned state, unsigned value, unsigned salt) {
  return (state * 2654435761U) + (value ^ salt);
}

struct Stress {
  Stress() {
    dry_run::on_launch("fold", [](const dry_run::Launch& launch) {
      auto* state = launch.argument<unsigned*>(0);
      *state = folded(*state, launch.argument<unsigned>(1), launch.variable<unsigned>("salt")[0]);
    });
  }

  /// Loads a module, and returns whether its launches gave what the host computes.
  [[nodiscard]] bool load_and_fold(unsigned seed, unsigned launches) const {
    const Stream stream{context};
    const Module module{context, image};
    const auto fold = module.kernel<void(unsigned*, unsigned)>("fold");
    const auto constant = module.constant<unsigned>("salt");
    Buffer<unsigned> state{context, 1};
    state.fill(stream, seed);
    unsigned expected = seed;
    unsigned salt = 0;
    for (unsigned i = 0; i < launches; ++i) {
      if (i % 16 == 0) constant.upload(stream, salt = expected);
      fold(stream, support::one_thread, state, i);
      expected = folded(expected, i, salt);
    }
    return state.to_vector(stream) == std::vector{expected};
  }

  void launch_from_threads(unsigned launches) const {
    constexpr unsigned threads = 8;
    std::vector<std::future<bool>> results;
    for (unsigned seed = 1; seed <= threads; ++seed) {
      results.push_back(
          std::async(std::launch::async, &Stress::load_and_fold, this, seed, launches / threads));
    }
    for (auto& result : results) REQUIRE(result.get());
  }

  void load_and_unload(unsigned times) const {
    for (unsigned seed = 1; seed <= times; ++seed) REQUIRE(load_and_fold(seed, 1));
  }

  /// In KiB: what the process has resident, and what is used of the device.
  [[nodiscard]] std::array<long, 2> memory() const {
    long pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages >> pages;
    REQUIRE(pages > 0);
    const ContextScope scope{context};
    std::size_t unused = 0;
    std::size_t total = 0;
    CALL(cuMemGetInfo, &unused, &total);
    return {pages * (sysconf(_SC_PAGESIZE) >> 10), static_cast<long>((total - unused) >> 10U)};
  }

  /// The first of ten rounds fills the driver's pools and Gantry's.
  template <class Round>
  void require_flat_memory(const char* what, Round round) const {
    round();
    const auto before = memory();
    for (int i = 1; i < 10; ++i) round();
    const auto after = memory();
    std::printf("%s: the host's memory grew by %ld KiB, and the device's by %ld KiB\n", what,
                after[0] - before[0], after[1] - before[1]);
    CHECK(after[0] - before[0] < 8192);
    CHECK(after[1] - before[1] <= 2048);
  }

  Context context = support::start_driver();
  Image image = support::built("fold.fatbin");
};

}  // namespace

TEST_CASE_METHOD(Stress, "Eight threads load modules, upload constants and launch") {
  launch_from_threads(16'000);
  load_and_unload(20);
}

// These need the GPU to themselves, so they are hidden from ctest; tools/dev gpu runs them.

TEST_CASE_METHOD(Stress, "Ten million launches leave memory flat", "[.stress]") {
  require_flat_memory("10,000,000 launches", [&] { launch_from_threads(1'000'000); });
}

TEST_CASE_METHOD(Stress, "Ten thousand modules leave memory flat", "[.stress]") {
  require_flat_memory("10,000 modules", [&] { load_and_unload(1000); });
}
