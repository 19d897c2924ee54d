#include <algorithm>
#include <numeric>
#include <random>

#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;

TEST_CASE("A box is copied between pitched buffers, and nothing else is") {
  const support::Rig rig;
  std::vector<int> numbers(std::size_t{7} * 5 * 4);
  std::iota(numbers.begin(), numbers.end(), 0);
  PitchedBuffer<int> from{rig.context, 7, 5, 4};
  PitchedBuffer<int> to{rig.context, 300, 3, 2};
  from.upload(rig.stream, numbers);
  to.upload(rig.stream, std::vector(1800, -1));

  const auto part = from.view({.x = 1, .y = 2, .z = 1, .width = 2, .height = 2, .depth = 2});
  CHECK(part.to_vector(rig.stream) == std::vector{50, 51, 57, 58, 85, 86, 92, 93});
  to.view({.x = 298, .y = 1, .width = 2, .height = 2, .depth = 2}).copy_from(rig.stream, part);
  to.view({.width = 1, .height = 2}).upload(rig.stream, std::vector{7, 8});
  const std::vector<int> all = to.to_vector(rig.stream);
  CHECK(std::array{all[0], all[300], all[598], all[899], all[1498], all[1799]} ==
        std::array{7, 8, 50, 58, 85, 93});
  CHECK(std::ranges::count(all, -1) == 1790);

  CHECK(MESSAGE(ArgumentError, from.view({.y = 4, .height = 2})) ==
        "the buffer is 7 x 5 x 4, so it has no 1 x 2 x 1 from (0, 4, 0)");
  CHECK(contains(MESSAGE(ArgumentError, to.view().copy_from(rig.stream, part)),
                 "is 300 x 3 x 2, but the source is 2 x 2 x 2"));
  CHECK(contains(MESSAGE(ArgumentError, PitchedView<int>{rig.context, to.ptr(), 7, 7, 5}),
                 "a pitch counts bytes"));
  CHECK(contains(MESSAGE(ArgumentError, PitchedBuffer<int>{rig.context, 4, SIZE_MAX / 2, 3}),
                 "overflows"));
}

TEST_CASE("Boxes of one buffer are refused exactly when they share an element", "[dry]") {
  const support::Rig rig;
  PitchedBuffer<int> buffer{rig.context, 128, 6, 6};
  std::mt19937 random{3};
  for (int i = 0; i < 2000; ++i) {
    const auto below = [&](std::size_t limit) { return random() % limit; };
    const Box a{below(4) * 32, below(4), below(4), 32 - below(2), 1 + below(3), 1 + below(3)};
    const Box b{below(97), below(4), below(4), a.width, a.height, a.depth};
    const auto meet = [](std::size_t p, std::size_t q, std::size_t size) {
      return p < q + size && q < p + size;
    };
    if (meet(a.x, b.x, a.width) && meet(a.y, b.y, a.height) && meet(a.z, b.z, a.depth)) {
      REQUIRE_THROWS_AS(buffer.view(a).copy_from(rig.stream, buffer.view(b)), ArgumentError);
    } else {
      REQUIRE_NOTHROW(buffer.view(a).copy_from(rig.stream, buffer.view(b)));
    }
  }
}

TEST_CASE("A buffer from the pool is freed in its stream's order") {
  const support::Rig rig;
  const auto store = rig.module.kernel<void(int*, int)>("slow_store");
  Buffer<int> out{rig.context, 3};
  for (std::size_t i = 0; i < 3; ++i) {
    Buffer<int> scratch{rig.stream, 1 << 20};
    store(rig.stream, support::one_thread, scratch, i + 5);
    out.view(i, 1).copy_from(rig.stream, scratch.view(0, 1));
  }
  if (!driver_info().dry_run) CHECK_FALSE(rig.stream.done());
  CHECK(out.to_vector(rig.stream) == std::vector{5, 6, 7});

  const Buffer<int> orphan{Stream{rig.context}, 1};
  std::optional<Buffer<int>> captured{{rig.stream, 1}};
  support::Capture capture{rig.stream};
  CHECK(contains(MESSAGE(ArgumentError, Buffer<int>{rig.stream, 1}), "being captured"));
  captured.reset();
  CHECK_NOTHROW(capture.end());
}

TEST_CASE("Running out of memory says what was free, and the context lives on") {
  const support::Rig rig;
  const std::size_t total = rig.context.device().total_memory();
  for (const OutOfMemoryError& error :
       {THROWN(OutOfMemoryError, Buffer<char>{rig.context, 2 * total}),
        THROWN(OutOfMemoryError, Buffer<char>{rig.stream, 2 * total}),
        THROWN(OutOfMemoryError, PitchedBuffer<char>{rig.context, 1 << 20, total >> 19U})}) {
    CHECK((error.free_bytes() > 0 && error.free_bytes() <= total));
    CHECK(contains(error.what(), "MiB free, of "));
    CHECK_FALSE(contains(error.what(), "cuMemAllocFromPoolAsync"));  // which fills the device first
  }
  Buffer<int> out{rig.stream, 1};
  out.fill(rig.stream, 3);
  CHECK(out.to_vector(rig.stream) == std::vector{3});
}
