// Host callbacks, registered memory, the pool's threshold and captured graphs.

#include <atomic>
#include <functional>
#include <thread>

#include <gantry/driver/graph.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::one_thread;
using support::Rig;

TEST_CASE_METHOD(Rig, "A callback runs between the work before it and the work after it") {
  PinnedBuffer<int> value{context, 1};
  Buffer<int> out{context, 1};
  support::Gate gate{*this, stream};
  module.kernel<void(int*, int)>("store")(stream, one_thread, value, 20);
  stream.add_callback([host = value.host()] { host[0] += 1; });
  module.kernel<void(int*, const int*)>("load")(stream, one_thread, out, value);
  CHECK(gate.open());
  CHECK(out.to_vector(stream) == std::vector{21});
}

TEST_CASE_METHOD(Rig, "What a callback owns is destroyed by a later wait, on the caller's thread") {
  std::thread::id destroyed_on;
  std::shared_ptr<void> witness{nullptr, [&](void*) { destroyed_on = std::this_thread::get_id(); }};
  std::atomic<int> runs{0};
  stream.add_callback(
      [&runs, held = std::move(witness), buffer = Buffer<int>{context, 1}] { ++runs; });
  while (!stream.done()) std::this_thread::yield();
  CHECK(runs == 1);
  CHECK(destroyed_on == std::thread::id{});
  stream.synchronize();
  CHECK(destroyed_on == std::this_thread::get_id());
}

TEST_CASE_METHOD(Rig, "What a callback owns is destroyed by its own stream or its context") {
  Stream own{context};
  const auto run_callback_on = [](const Stream& target) {
    auto held = std::make_shared<int>();
    const std::weak_ptr<int> witness = held;
    target.add_callback([held = std::move(held)] {});
    while (!target.done()) std::this_thread::yield();
    return witness;
  };
  const std::weak_ptr<int> witness = run_callback_on(own);
  stream.add_callback([] {});
  stream.synchronize();
  CHECK(!witness.expired());

  SECTION("when the stream is waited for") { own.synchronize(); }
  SECTION("when the stream gets another callback") {
    own.add_callback([] {});
  }
  SECTION("when the stream is destroyed") { own = {}; }
  SECTION("when the context is waited for") { context.synchronize(); }
  CHECK(witness.expired());
  context.synchronize();
}

TEST_CASE_METHOD(Rig, "A callback that outlives its stream is destroyed by a wait for another") {
  auto held = std::make_shared<int>();
  const std::weak_ptr<int> witness = held;
  Event finished{context};
  support::Gate gate{*this, stream};
  finished.record(stream);
  {
    const Stream brief{context};
    brief.wait(finished);
    brief.add_callback([held = std::move(held)] {});
    finished.record(brief);
  }
  CHECK(!witness.expired());
  CHECK(gate.open());
  finished.synchronize();
  stream.synchronize();
  CHECK(witness.expired());
}

TEST_CASE_METHOD(Rig, "A callback that holds no function is refused") {
  void (*none)() = nullptr;
  CHECK(MESSAGE(ArgumentError, stream.add_callback(none)) ==
        "adding a callback: it holds no function");
  CHECK(MESSAGE(ArgumentError, stream.add_callback(std::function<void()>{})) ==
        "adding a callback: it holds no function");
}

TEST_CASE_METHOD(Rig, "Registered memory is pinned for as long as its buffer lasts") {
  std::vector<int> own(100'000);
  const auto memory_type = [&] {
    const ContextScope scope{context};
    unsigned type = 0;
    RAW(cuPointerGetAttribute)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                               device_ptr(own.data()).address());
    return type;
  };
  {
    auto pinned = PinnedBuffer<int>::register_host(context, own);
    CHECK(pinned.host().data() == own.data());
    CHECK(memory_type() == CU_MEMORYTYPE_HOST);
    CHECK(THROWN(DriverError, PinnedBuffer<int>::register_host(context, own)).result() ==
          CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    module.kernel<void(int*, int)>("slow_store")(stream, one_thread, pinned.view(7, 1), 5);
  }
  CHECK(own[7] == 5);
  CHECK(memory_type() == 0);
}

TEST_CASE_METHOD(Rig, "The pool's release threshold reaches the driver") {
  context.set_pool_release_threshold(12345);
  const Buffer<int> buffer{stream, 1};
  const ContextScope scope{context};
  CUmemoryPool pool = nullptr;
  CALL(cuPointerGetAttribute, &pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, buffer.ptr().address());
  cuuint64_t threshold = 0;
  CALL(cuMemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
  CHECK(threshold == 12345);
}

TEST_CASE_METHOD(Rig, "Captured work runs at each launch of its graph, and not before") {
  auto in = Buffer<int>::from_host(stream, {1});
  auto out = Buffer<int>::from_host(stream, {0});
  const auto load = module.kernel<void(int*, const int*)>("load");
  std::atomic<int> callbacks{0};
  Graph graph;
  CHECK(contains(MESSAGE(ArgumentError, graph.launch(stream)), "this graph is empty"));
  {
    CaptureScope capture{stream};
    load(stream, one_thread, out, in);
    stream.add_callback([&] { ++callbacks; });
    graph = capture.end();
    CHECK(contains(MESSAGE(ArgumentError, capture.end()), "has ended already"));
  }
  CHECK(out.to_vector(stream) == std::vector{0});
  const Stream other{context};
  for (const int value : {5, 6}) {
    in.upload(other, {value});
    graph.launch(other);
    CHECK(out.to_vector(other) == std::vector{value});
  }
  CHECK(callbacks == 2);
}

TEST_CASE_METHOD(Rig, "A capture that is refused, left or spoiled leaves the stream usable") {
  auto out = Buffer<int>::from_host(stream, {0});
  const Graph nothing = CaptureScope{stream}.end();
  CHECK(contains(MESSAGE(ArgumentError, CaptureScope{Stream::borrow(context, nullptr)}), "legacy"));
  {
    const CaptureScope left{stream};
    out.fill(stream, 1);
    CHECK(contains(MESSAGE(ArgumentError, CaptureScope{stream}), "being captured already"));
    CHECK(contains(MESSAGE(ArgumentError, nothing.launch(stream)), "being captured"));
  }
  {
    CaptureScope spoiled{stream};
    out.fill(stream, 2);
    CHECK(RAW(cuStreamSynchronize)(stream.native()) != CUDA_SUCCESS);
    CHECK(THROWN(DriverError, spoiled.end()).result() == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  }
  CHECK(out.to_vector(stream) == std::vector{0});
}
