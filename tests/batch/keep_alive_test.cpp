// What a batch keeps alive, and what it leaves alone.

#include <optional>
#include <thread>

#include <gantry/driver/texture.hpp>
#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;

namespace {

struct KeepingRig : support::Rig {
  Batch batch{stream};
  Buffer<int> out{context, 1};
  Kernel<void(int*, int)> store = module.kernel<void(int*, int)>("store");
  Kernel<void(int*, const int*)> load = module.kernel<void(int*, const int*)>("load");

  /// How many of the driver's objects go when `object` does, and how many when the batch is
  /// emptied.
  template <class Object>
  std::pair<std::size_t, std::size_t> deaths(std::optional<Object>& object) {
    const std::size_t before = dry_run::live_objects();
    object.reset();
    const std::size_t between = dry_run::live_objects();
    batch.discard();
    return {before - between, between - dry_run::live_objects()};
  }

  /// Records a launch whose one argument has this value at this offset.
  void record_bytes(std::uint64_t value, std::size_t offset) {
    std::array<std::byte, 24> bytes{};
    std::memcpy(&bytes.at(offset), &value, sizeof value);
    takes_bytes(batch, one_thread, {Argument::from_bytes(bytes)});
  }

  Function takes_bytes =
      Module{context, support::ptx(".entry k(.param .align 8 .b8 p[24]) { ret; }")}.function("k");
};

using Deaths = std::pair<std::size_t, std::size_t>;
constexpr Deaths at_once{1, 0};
constexpr Deaths with_the_batch{0, 1};

}  // namespace

TEST_CASE_METHOD(KeepingRig, "What no pending call uses dies at once", "[dry]") {
  const auto beside_a_call = [&](auto object) {
    std::optional held{std::move(object)};
    store(batch, one_thread, out, 1);
    return deaths(held);
  };
  CHECK(beside_a_call(Buffer<int>{context, 1}) == at_once);
  CHECK(beside_a_call(Buffer<int>{stream, 1}) == at_once);
  CHECK(beside_a_call(PinnedBuffer<int>{context, 1}) == at_once);
  CHECK(beside_a_call(Array<float>{context, 4}) == at_once);
  CHECK(beside_a_call(Texture{out.view()}) == at_once);
  const auto other_module = [&] { return Module{context, support::built("kernels.ptx")}; };
  auto function = std::optional{other_module().function("store")};
  auto variable = std::optional{other_module().global<int>("counter")};
  store(batch, one_thread, out, 1);
  CHECK(deaths(function) == at_once);
  store(batch, one_thread, out, 1);
  CHECK(deaths(variable) == at_once);
}

TEST_CASE_METHOD(KeepingRig, "A batch keeps a buffer wherever in a call its address is", "[dry]") {
  Buffer<std::uint64_t> table{context, 20000};
  const auto when = [&](auto record) {
    std::optional<Buffer<int>> buffer{std::in_place, context, 3};
    record(*buffer);
    return deaths(buffer);
  };
  for (const std::size_t offset : {0U, 3U, 8U, 16U}) {
    CHECK(when([&](Buffer<int>& b) { record_bytes(b.ptr().address(), offset); }) == with_the_batch);
  }
  CHECK(when([&](Buffer<int>& b) { store(batch, one_thread, b.ptr() + 2, 1); }) == with_the_batch);
  CHECK(when([&](Buffer<int>& b) { store(batch, one_thread, b.ptr() + 3, 1); }) == with_the_batch);
  CHECK(when([&](Buffer<int>& b) { store(batch, one_thread, b.ptr() + 4, 1); }) == at_once);
  CHECK(when([&](Buffer<int>& b) { b.fill(batch, 1); }) == with_the_batch);
  CHECK(when([&](Buffer<int>& b) { out.copy_from(batch, b.view(1, 1)); }) == with_the_batch);
  for (const std::size_t length : {1U, 20000U}) {
    CHECK(when([&](Buffer<int>& b) {
            std::vector<std::uint64_t> addresses(length);
            addresses.back() = b.ptr().address();
            table.view(0, length).upload(batch, addresses);
          }) == with_the_batch);
  }
}

TEST_CASE_METHOD(KeepingRig, "A batch keeps what a call uses through another object", "[dry]") {
  std::optional<Buffer<float>> texels{std::in_place, context, 4};
  const Texture texture{texels->view()};
  record_bytes(static_cast<std::uint64_t>(texture.handle()), 8);
  CHECK(deaths(texels) == with_the_batch);

  std::optional<Module> owner{std::in_place, context, support::built("kernels.ptx")};
  const DevicePtr<int> counter = owner->global<int>("counter").view().ptr();
  store(batch, one_thread, counter, 1);
  CHECK(deaths(owner) == with_the_batch);
}

TEST_CASE_METHOD(KeepingRig, "What two batches use lasts until both are submitted") {
  const Stream second_stream{context};
  Batch second{second_stream};
  Buffer<int> second_out{context, 1};
  {
    Buffer<int> in{stream, 1};
    in.fill(stream, 7);
    stream.synchronize();
    load(batch, one_thread, out, in);
    load(second, one_thread, second_out, in);
  }
  batch.submit();
  CHECK(out.to_vector(stream) == std::vector{7});
  Buffer<int>{stream, 1}.fill(stream, 9);
  stream.synchronize();
  second.submit();
  Buffer<int>{stream, 1}.fill(stream, 9);
  stream.synchronize();
  CHECK(second_out.to_vector(second_stream) == std::vector{7});
}

TEST_CASE_METHOD(KeepingRig, "A pool buffer is never freed on a borrowed stream that has gone") {
  for (const bool is_used : {false, true}) {
    store(batch, one_thread, out, 3);
    {
      const support::RawStream theirs{context};
      const Stream borrowed = Stream::borrow(context, theirs.native);
      Buffer<int> pooled{borrowed, 1};
      pooled.fill(borrowed, 5);
      borrowed.synchronize();
      if (is_used) load(batch, one_thread, out, pooled);
    }
    batch.submit();
    if (driver_info().dry_run) CHECK(dry_run::calls("cuMemFreeAsync") == 1);  // the unused one
    CHECK(out.to_vector(stream) == std::vector{is_used ? 5 : 3});
  }
}

TEST_CASE_METHOD(KeepingRig,
                 "Submitting does not inherit the wait of another thread's destructor") {
  const Stream busy{context};
  store(batch, one_thread, out, 3);
  std::thread{[&] { const Buffer<int> unrelated{context, 1}; }}.join();
  support::Gate gate{*this, busy};
  batch.submit();
  CHECK(out.to_vector(stream) == std::vector{3});
  CHECK(gate.open());
}

TEST_CASE_METHOD(KeepingRig, "Destroying something else leaves a graph with transfers as it is",
                 "[dry]") {
  for (int round = 1; round <= 40; ++round) {
    out.fill(batch, round);
    store(batch, one_thread, out, round);
    static_cast<void>(Buffer<int>{context, 1});
    batch.submit();
  }
  CHECK(dry_run::calls("cuGraphInstantiateWithFlags") == 1);
  CHECK(dry_run::calls("cuGraphLaunch") == 38);
}

TEST_CASE_METHOD(KeepingRig, "A graph goes with the memory that it was first built with", "[dry]") {
  std::optional<Buffer<int>> first{std::in_place, context, 1};
  const auto run_with = [&](View<const int> in) {
    for (int round = 0; round < 20; ++round) {
      out.copy_from(batch, in);
      store(batch, one_thread, out, 1);
      batch.submit();
    }
    return dry_run::calls("cuGraphInstantiateWithFlags");
  };
  const Buffer<int> second{context, 1};
  CHECK(run_with(*first) == 1);
  CHECK(run_with(second) == 1);
  first.reset();
  CHECK(run_with(second) == 2);
}

TEST_CASE_METHOD(KeepingRig, "A graph never copies from memory that its owner has freed since") {
  const ContextScope scope{context};
  for (const std::size_t size : {std::size_t{4096}, std::size_t{4} << 20U}) {
    for (int generation = 0; generation < 12; ++generation) {
      void* theirs = nullptr;
      CALL(cuMemHostAlloc, &theirs, size, 0);
      int* const host = static_cast<int*>(theirs);
      for (int round = 0; round < 6; ++round) {
        *host = (generation * 100) + round;
        out.copy_from(batch, View<const int>{context, device_ptr(host), 1});
        load(batch, one_thread, out, out);
        batch.submit();
        REQUIRE(out.to_vector(stream) == std::vector{*host});
      }
      CALL(cuMemFreeHost, theirs);
    }
  }
}

TEST_CASE_METHOD(KeepingRig, "A pending batch leaves launches on other streams their quick path",
                 "[dry]") {
  const Stream other{context};
  store(batch, one_thread, out, 1);
  dry_run::reset();
  store(other, one_thread, out, 2);
  CHECK(dry_run::calls("cuCtxGetId") == 1);  // the slow path asks again
}
