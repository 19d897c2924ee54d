#include <future>
#include <thread>

#include <gantry/dry_run/dry_run.hpp>

#include "kernels/types.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::one_thread;

namespace {

using Ints = std::vector<int>;

struct BatchRig : support::Rig {
  Kernel<void(int*, int)> store = module.kernel<void(int*, int)>("store");
  Buffer<int> out{context, 4};
  Batch batch{stream};

  BatchRig() { out.fill(stream, 0); }

  void pass(int value, std::size_t kernels = 4) {
    for (std::size_t i = 0; i < kernels; ++i)
      store(batch, one_thread, out.view(i % 4, 1), i == 0 ? value : 9);
    batch.submit();
  }
};

}  // namespace

TEST_CASE("A batch does nothing until it is submitted, and discards what never is") {
  BatchRig rig;
  rig.store(rig.batch, one_thread, rig.out, 1);
  CHECK_FALSE(rig.batch.empty());
  rig.batch.discard();
  CHECK(rig.batch.empty());
  {
    Batch dropped{rig.stream};
    rig.out.fill(dropped, 2);
  }
  rig.batch.submit();
  CHECK(rig.out.to_vector(rig.stream) == Ints{0, 0, 0, 0});
}

TEST_CASE("Other work on the stream is refused while calls are pending") {
  BatchRig rig;
  Event event{rig.context};
  Batch second{rig.stream};
  const Stream other{rig.context};
  rig.stream.synchronize();
  rig.store(rig.batch, one_thread, rig.out, 1);
  const std::string first = "batch_test.cpp:" + std::to_string(__LINE__ - 1);

  CHECK(contains(MESSAGE(ArgumentError, rig.store(rig.stream, one_thread, rig.out, 2)), first));
  CHECK(contains(MESSAGE(ArgumentError, rig.out.to_vector(rig.stream)), "submit the batch first"));
  CHECK_THROWS_AS(rig.store(rig.stream.native(), one_thread, rig.out, 2), ArgumentError);
  CHECK_THROWS_AS(rig.store(second, one_thread, rig.out, 2), ArgumentError);
  CHECK_THROWS_AS(rig.out.fill(rig.stream, 2), ArgumentError);
  CHECK_THROWS_AS(rig.out.upload(rig.stream, {2, 2, 2, 2}), ArgumentError);
  CHECK_THROWS_AS(event.record(rig.stream), ArgumentError);
  CHECK_THROWS_AS(rig.stream.wait(event), ArgumentError);
  CHECK_THROWS_AS(rig.stream.synchronize(), ArgumentError);
  rig.store(other, one_thread, rig.out.view(1, 1), 3);
  other.synchronize();

  rig.batch.submit();
  second.submit();
  CHECK(rig.out.to_vector(rig.stream) == Ints{1, 3, 0, 0});
}

TEST_CASE("A wrong call in a batch is refused at once, and the others stay") {
  BatchRig rig;
  const Context elsewhere = Context::create(0);
  Buffer<int> foreign{elsewhere, 4};
  const auto foreign_store =
      Module{elsewhere, support::built("kernels.ptx")}.kernel<void(int*, int)>("store");
  rig.store(rig.batch, one_thread, rig.out, 1);
  CHECK(contains(
      MESSAGE(ArgumentError, rig.store(rig.batch, {.grid = {1, 65536}, .block = 1}, rig.out, 2)),
      "grid.y is 65536"));
  CHECK(contains(MESSAGE(ArgumentError, rig.store(rig.batch, one_thread, rig.out, 1LL << 40)),
                 "does not fit"));
  CHECK(contains(MESSAGE(ArgumentError, foreign_store(rig.batch, one_thread, foreign, 2)),
                 "another context"));
  CHECK_THROWS_AS(foreign.fill(rig.batch, 2), ArgumentError);
  CHECK_THROWS_AS(rig.out.upload(rig.batch, {1, 2}), ArgumentError);
  CHECK_THROWS_AS(rig.store.function()(rig.batch, one_thread, {rig.out, 2.0}), SignatureError);
  CHECK_THROWS_AS((Batch{elsewhere, rig.stream}), ArgumentError);
  rig.store(rig.batch, {.grid = 0, .block = 1}, rig.out, 2);
  foreign.copy_from(rig.batch, rig.out);
  rig.batch.submit();
  rig.stream.synchronize();
  CHECK(foreign.to_vector(nullptr) == Ints{1, 0, 0, 0});
}

TEST_CASE("Mistake 11: a batch copies its arguments, and keeps what they name alive") {
  BatchRig rig;
  for (int round = 1; round <= 8; ++round) {
    {
      const Module module{rig.context, support::built("kernels.ptx")};
      Buffer<int> scratch{rig.context, 1 << 20};
      Ints values{round, round};
      module.kernel<void(int*, int)>("store")(rig.batch, one_thread, scratch.ptr() + 2, round * 10);
      scratch.view(0, 2).upload(rig.batch, values);
      values = {-1, -1};
      rig.out.view(0, 3).copy_from(rig.batch, scratch.view(0, 3));
      rig.out.view(3, 1).copy_from(rig.batch, module.global<int>("counter").view());
    }
    rig.batch.submit();
    CHECK(rig.out.to_vector(rig.stream) == Ints{round, round, round * 10, 42});
  }
}

TEST_CASE("A batch keeps its stream alive, moves, and works from any thread and on any stream") {
  BatchRig rig;
  rig.stream.synchronize();
  Batch on_temporary{Stream{rig.context}};
  Batch on_default{rig.context, nullptr};
  for (int round = 0; round < 6; ++round) {
    rig.store(on_temporary, one_thread, rig.out, round);
    rig.store(on_default, one_thread, rig.out.view(1, 1), round);
    std::thread{[&] { on_temporary.submit(), on_default.submit(); }}.join();
  }
  rig.context.synchronize();
  CHECK(rig.out.to_vector(rig.stream) == Ints{5, 5, 0, 0});
  CHECK(support::current_context() == nullptr);

  const Batch moved = std::move(on_default);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  CHECK(contains(MESSAGE(ArgumentError, on_default.submit()), "moved"));
}

TEST_CASE("Over-aligned, large and absent parameters arrive whole through a graph") {
  BatchRig rig;
  for (const char* file : {"kernels.ptx", "kernels.fatbin"}) {
    rig.module = {rig.context, support::built(file)};
    const auto aligned = rig.module.kernel<void(char, Aligned64, int)>("echo");
    const auto large = rig.module.kernel<void(Large, int)>("echo");
    const auto none = rig.module.kernel<void()>("echo");
    for (int round = 0; round < 6; ++round) {
      aligned(rig.batch, one_thread, 'x', Aligned64{{round, 2}}, -round);
      none(rig.batch, one_thread);
      rig.batch.submit();
      CHECK(rig.echoed('x', Aligned64{{round, 2}}, -round));
      large(rig.batch, one_thread, Large{{1, 2}}, round);
      rig.batch.submit();
      CHECK(rig.echoed(Large{{1, 2}}, round));
    }
  }
}

TEST_CASE("Each submission owns its bytes, with no waiting between them") {
  BatchRig rig;
  constexpr std::size_t rounds = 5000;
  const auto weights = rig.module.constant<float[4]>("weights");
  const auto read = rig.module.kernel<void(float*)>("read_weights");
  Buffer<float> seen{rig.context, 4 * rounds};
  std::vector<float> expected;
  for (std::size_t round = 0; round < rounds; ++round) {
    const std::vector values(4, static_cast<float>(round));
    weights.upload(rig.batch, values);
    read(rig.batch, one_thread, seen.view(4 * round, 4));
    rig.batch.submit();
    expected.insert(expected.end(), values.begin(), values.end());
  }
  CHECK(seen.to_vector(rig.stream) == expected);
}

TEST_CASE("Large uploads, wide fills and pinned copies work in a batch") {
  BatchRig rig;
  Buffer<double> large{rig.context, 20000};
  PinnedBuffer<double> pinned{rig.context, 6};
  for (int round = 0; round < 12; ++round) {
    const double value = round + 0.1;
    if (round < 2) large.upload(rig.batch, std::vector(large.size(), 7.0));
    large.view(0, 5).fill(rig.batch, value);
    large.view(0, 6).download_async(rig.batch, pinned);
    rig.batch.submit();
    rig.stream.synchronize();
    CHECK(std::ranges::equal(pinned.host(), std::array{value, value, value, value, value, 7.0}));
  }
}

TEST_CASE("A batch can be submitted into a capture, which later submissions leave alone") {
  BatchRig rig;
  const auto pass = [&](int value) {
    rig.out.view(1, 1).upload(rig.batch, {value + 1});
    rig.store(rig.batch, one_thread, rig.out, value);
    rig.batch.submit();
  };
  for (int value = 0; value < 5; ++value) pass(value);
  support::Capture capture{rig.stream};
  pass(100);
  capture.end();
  for (int value = 0; value < 5; ++value) pass(value);
  CHECK(rig.out.to_vector(rig.stream) == Ints{4, 5, 0, 0});
  capture.replay();
  CHECK(rig.out.to_vector(rig.stream) == Ints{100, 101, 0, 0});
}

TEST_CASE("A fault names the launches of a batch") {
  BatchRig rig;
  for (int value = 0; value < 5; ++value) rig.pass(value, 1);
  rig.store(rig.batch, one_thread, nullptr, 1);
  const std::string line = std::to_string(__LINE__ - 1);
  rig.batch.submit();
  CHECK(contains(MESSAGE(DriverError, rig.stream.synchronize()),
                 "newest first:\n    store, from " __FILE__ ":" + line));
  rig.store(rig.batch, one_thread, rig.out, 1);
  CHECK(THROWN(DriverError, rig.batch.submit()).sticky());
  CHECK(rig.batch.empty());
}

TEST_CASE("A batch updates only the nodes that changed", "[dry]") {
  BatchRig rig;
  for (int i = 0; i < 5; ++i) rig.pass(1);
  dry_run::reset();
  rig.pass(1);
  CHECK(dry_run::calls("cuGraphExecKernelNodeSetParams") == 0);
  rig.pass(2);
  CHECK(dry_run::calls("cuGraphExecKernelNodeSetParams") == 1);
  CHECK(dry_run::calls("cuGraphLaunch") == 2);
  CHECK(dry_run::calls("cuLaunchKernel") == 0);
}

TEST_CASE("A batch keeps few graphs, and builds few that do not pay", "[dry]") {
  BatchRig rig;
  const std::size_t before = dry_run::live_objects();
  for (std::size_t kernels = 1; kernels <= 100; ++kernels) rig.pass(1, kernels);
  CHECK(dry_run::calls("cuGraphCreate") == 0);
  for (std::size_t kernels = 1; kernels <= 60; ++kernels) {
    for (int i = 0; i < 4; ++i) rig.pass(1, kernels);
  }
  CHECK(dry_run::calls("cuGraphCreate") < 20);
  CHECK(dry_run::live_objects() <= before + 32);
  rig.batch = Batch{rig.stream};
  CHECK(dry_run::live_objects() == before);
}

TEST_CASE("What a batch kept alive goes when it is submitted", "[dry]") {
  BatchRig rig;
  const std::size_t before = dry_run::live_objects();
  rig.store(rig.batch, one_thread, Buffer<int>{rig.context, 1}, 1);
  CHECK(dry_run::live_objects() == before + 1);
  rig.batch.submit();
  CHECK(dry_run::live_objects() == before);
}

TEST_CASE("If the driver refuses a graph or an update, the calls are made directly", "[dry]") {
  for (const char* function :
       {"cuGraphAddKernelNode", "cuGraphInstantiateWithFlags", "cuGraphExecKernelNodeSetParams"}) {
    BatchRig rig;
    dry_run::fail(function, CUDA_ERROR_INVALID_VALUE);
    for (int value = 0; value < 12; ++value) {
      rig.pass(value);
      CHECK(rig.out.to_vector(rig.stream) == Ints{value, 9, 9, 9});
    }
    CHECK(dry_run::launches().size() == 48);
    dry_run::reset();
  }
}

TEST_CASE_METHOD(support::Rig,
                 "Waiting for a context is refused while this thread has calls pending") {
  Buffer<int> cell{context, 1};
  Batch batch{stream};
  cell.fill(batch, 7);
  CHECK(support::contains(MESSAGE(ArgumentError, context.synchronize()), "submit the batch first"));
  CHECK_NOTHROW(std::async(std::launch::async, [&] { context.synchronize(); }).get());
  batch.submit();
  CHECK_NOTHROW(context.synchronize());
}

TEST_CASE_METHOD(support::Rig, "One function serves a stream and a batch") {
  const auto store = module.kernel<void(int*, int)>("store");
  Buffer<int> cells{context, 2};
  const auto step = [&](QueueRef queue, std::size_t at) {
    store(queue, one_thread, cells.view(at, 1), at + 5);
  };
  Batch batch{stream};
  step(stream, 0);
  step(batch, 1);
  CHECK_FALSE(batch.empty());
  batch.submit();
  CHECK(cells.to_vector(stream) == std::vector{5, 6});
}
