#include <optional>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::one_thread;
using support::Rig;

TEST_CASE("A child keeps its parents alive") {
  const auto [store, weights] = [] {
    support::start_driver();
    const Module module{Context::create(0), support::built("kernels.ptx")};
    return std::pair{module.kernel<void(int*, int)>("store"), module.constant<float[4]>("weights")};
  }();
  PinnedBuffer<int> out{Context::primary(0), 1};
  store(nullptr, one_thread, out, 3);
  weights.upload(nullptr, {1, 2, 3, 4});
  CHECK(weights.to_vector(nullptr) == std::vector<float>{1, 2, 3, 4});
  CHECK(out.host()[0] == 3);
}

TEST_CASE_METHOD(Rig, "Destroying a buffer or a module waits for the work that uses it") {
  PinnedBuffer<int> witness{context, 1};
  const auto slow_store = module.kernel<void(int*, int)>("slow_store");
  const auto store = module.kernel<void(int*, int)>("store");
  const auto finished_after_dropping = [&](auto buffer, int value) {
    slow_store(stream, one_thread, buffer, 0);
    store(stream, one_thread, witness, value);
    {
      const auto dropped = std::move(buffer);
    }
    return witness.host()[0] == value;
  };
  CHECK(finished_after_dropping(Buffer<int>{context, 1}, 1));
  CHECK(finished_after_dropping(PinnedBuffer<int>{context, 1}, 2));
  CHECK(finished_after_dropping(ManagedBuffer<int>{context, 1}, 3));
  CHECK(finished_after_dropping(PitchedBuffer<int>{context, 1, 2}, 4));

  Module{context, module.image()}.kernel<void(int*, int)>("slow_store")(stream, one_thread, witness,
                                                                        5);
  CHECK(witness.host()[0] == 5);
}

TEST_CASE_METHOD(Rig, "Destructors and refusals do not invalidate a capture") {
  Buffer<int> out{context, 1};
  const auto store = module.kernel<void(int*, int)>("store");
  auto doomed = std::optional{std::tuple{
      Buffer<int>{context, 9}, PinnedBuffer<int>{context, 9}, ManagedBuffer<int>{context, 9},
      Stream{context}, Event{context}, Module{context, module.image()}, Context::create(0)}};
  support::Capture capture{stream};
  store(stream, one_thread, out, 4);
  doomed.reset();
  static_cast<void>(Buffer<int>{context, 1});
  CHECK(MESSAGE(ArgumentError, out.to_vector(stream)) ==
        "downloading the buffer: the stream is being captured into a graph, so its work is not "
        "running and cannot be waited for; end the capture first");
  CHECK_THROWS_AS(stream.synchronize(), ArgumentError);
  capture.end();
  capture.replay();
  CHECK(out.to_vector(stream) == std::vector{4});
}

TEST_CASE_METHOD(Rig, "Using what was moved from is an error") {
  // NOLINTBEGIN(bugprone-use-after-move)
  Buffer<int> buffer{context, 1};
  const auto store = module.kernel<void(int*, int)>("store");
  const Buffer<int> new_buffer = std::move(buffer);
  CHECK(new_buffer.size() == 1);
  CHECK(buffer.empty());
  CHECK(MESSAGE(ArgumentError, store(stream, one_thread, buffer, 1)) ==
        "store: argument 0 is empty: it was never assigned, or was moved from");
  CHECK(THROWN(ArgumentError, store(stream, one_thread, buffer, 1)).where().line() == __LINE__);
  const Stream new_stream = std::move(stream);
  CHECK(MESSAGE(ArgumentError, store(stream, one_thread, nullptr, 1)) ==
        "this stream is empty: it was never assigned, or was moved from");
  // NOLINTEND(bugprone-use-after-move)
}

TEST_CASE("Mistake 22: objects in statics are destroyed quietly at exit") {
  // Made before the driver starts, so destroyed after it has shut down. The exit status tells.
  static std::optional<Rig> rig;
  static std::optional<Buffer<int>> out;
  const Rig& made = rig.emplace();
  made.module.constant<float>("gain").upload(made.stream, 2);
  made.module.kernel<void(int*, int)>("store")(made.stream, one_thread,
                                               out.emplace(made.context, 1), 7);
  CHECK(out->to_vector(made.stream) == std::vector{7});
}

TEST_CASE_METHOD(Rig, "Mistake 23: objects of a context that was reset give a clear error") {
  const auto store = module.kernel<void(int*, int)>("store");
  const auto gain = module.constant<float>("gain");
  gain.upload(stream, 2);
  auto old = std::optional{Buffer<int>{context, 1}};
  const Event event{context};
  const ContextScope scope{context};
  CALL(cuDevicePrimaryCtxReset, context.device().native());

  const std::string reason = ": its context on " + device() +
                             " was reset or destroyed, and everything in it is gone; "
                             "get a new Context, and make its modules, streams and buffers again";
  CHECK(MESSAGE(DriverError, store(stream, one_thread, *old, 1)) == "launching store" + reason);

  // The context comes back under its old handle, and may hand out the old addresses again.
  const Rig fresh;
  Buffer<int> out{fresh.context, 1};
  CHECK(fresh.context != context);
  CHECK(MESSAGE(DriverError, store(stream, one_thread, out, 1)) == "launching store" + reason);
  CHECK(MESSAGE(DriverError, gain.upload(stream, 3)) == "uploading to gain" + reason);
  CHECK(MESSAGE(DriverError, stream.synchronize()) == "waiting for a stream" + reason);
  CHECK(MESSAGE(DriverError, fresh.stream.wait(event)) == "waiting for an event" + reason);
  CHECK(
      contains(MESSAGE(ArgumentError, out.fill(stream, 1)), "belongs to a context that was reset"));
  old.reset();
  fresh.module.kernel<void(int*, int)>("store")(fresh.stream, one_thread, out, 6);
  CHECK(out.to_vector(fresh.stream) == std::vector{6});
}

TEST_CASE_METHOD(Rig, "Mistake 24: the child of a fork is told why the GPU fails it") {
  const auto nothing = module.kernel<void()>("echo<>");
  const std::string cause =
      "\n  this process was forked after its parent started the driver, and CUDA "
      "does not survive a fork; fork before the first GPU call, or exec";
  CHECK(support::in_child([&] { return nothing(stream, one_thread), ""; }).ends_with(cause));
  CHECK(support::in_child([] { return Context::primary(0), ""; }).ends_with(cause));
  CHECK_NOTHROW(stream.synchronize());
}

TEST_CASE("Mistake 24: reading and compiling start no driver, so a child can") {
  if (!support::in_child([] { return driver_info(), ""; }).empty()) support::start_driver();
  const Image image =
      compile("extern \"C\" __global__ void k(int) {}", {.arch = {75}, .format = Format::ptx});
  CHECK(verify<void(int)>(image, "k").clean());
  CHECK(support::in_child([&] {
          const Module module{Context::primary(0), image};
          module.kernel<void(int)>("k")(nullptr, one_thread, 1);
          module.context().synchronize();
          return "launched";
        }) == "launched");
}

TEST_CASE_METHOD(Rig,
                 "Mistakes 22 and 25: a fault is called sticky, lists the last launches, and lets "
                 "everything go") {
  const auto store = module.kernel<void(int*, int)>("store");
  Buffer<int> out{context, 1};
  module.kernel<void(int, int, int)>("echo")(stream, one_thread, 1, 2, 3);
  store(stream, one_thread, DevicePtr<int>{8}, 1);
  const int line = __LINE__ - 1;
  const std::string cause =
      "\n  this error is sticky: a kernel faulted earlier, and every GPU call will fail until the "
      "process starts again"
      "\n  the last launches in this context, newest first:"
      "\n    store, from " __FILE__ ":" +
      std::to_string(line) + "\n    echo<int, int, int>, from " __FILE__ ":";
  const auto error = THROWN(DriverError, stream.synchronize());
  CHECK(error.sticky());
  CHECK(std::string(error.operation()) == "cuStreamSynchronize");
  CHECK(contains(error.what(), cause));
  CHECK(contains(MESSAGE(DriverError, out.to_vector(stream)), cause));
  CHECK(contains(MESSAGE(DriverError, store(stream, one_thread, out, 1)), cause));
}

TEST_CASE_METHOD(Rig, "The error for a moved-from stream gives the caller's line") {
  const auto store = module.kernel<void(int*, int)>("store");
  Stream moved{context};
  const Stream taker{std::move(moved)};
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK(THROWN(Error, store(moved, support::one_thread, nullptr, 1)).where().line() == __LINE__);
  CHECK(THROWN(Error, Batch{moved}).where().line() == __LINE__);
  CHECK(THROWN(Error, milliseconds_on(moved, [] {})).where().line() == __LINE__);
  CHECK(THROWN(Error, Buffer<int>(moved, 1)).where().line() == __LINE__);
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
}
