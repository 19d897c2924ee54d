// No call invalidates a capture that it is not part of.

#include <functional>
#include <map>
#include <thread>

#include <catch2/matchers/catch_matchers_string.hpp>

#include <gantry/driver/texture.hpp>
#include <gantry/dry_run/dry_run.hpp>
#include <gantry/try_launch.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::one_thread;

namespace {

struct CaptureRig : support::Rig {
  Kernel<void(int*, int)> store = module.kernel<void(int*, int)>("store");
  Buffer<int> captured_out{context, 1};

  /// Runs `action` in the middle of a capture, which must then give a graph that works.
  void during_capture(const Stream& captured, const std::function<void()>& action) {
    captured_out.fill(captured, 0);
    support::Capture capture{captured};
    store(captured, one_thread, captured_out, 1);
    action();
    store(captured, one_thread, captured_out, 2);
    REQUIRE_NOTHROW(capture.end());
    capture.replay();
    CHECK(captured_out.to_vector(captured) == std::vector{2});
  }
};

using Action = std::function<void(const Stream&)>;

/// Every public call that reaches the driver. Each makes and destroys what it needs.
std::map<std::string, Action> calls_on_contexts(const Context& context) {
  const auto in_new_context = [](const Context& fresh) {
    const Stream stream{fresh};
    Buffer<int>{fresh, 1}.upload(stream, {1});
    fresh.synchronize();
  };
  return {{"Context::primary", [](const Stream&) { Context::primary(0); }},
          {"Context::create", [=](const Stream&) { in_new_context(Context::create(0)); }},
          {"Context::green", [=](const Stream&) { in_new_context(Context::green(0, 8)); }},
          {"Context::borrow", [&](const Stream&) { Context::borrow(context.native()); }},
          {"Context::current",
           [&](const Stream&) {
             const ContextScope scope{context};
             Context::current();
           }},
          {"Context::synchronize", [&](const Stream&) { context.synchronize(); }},
          {"enable_peer_access", [&](const Stream&) { context.enable_peer_access(context); }},
          {"Device",
           [&](const Stream&) {
             static_cast<void>(context.device().name());
             static_cast<void>(context.device().total_memory());
           }},
          {"Stream", [&](const Stream&) { Stream{context, {.blocking = true}}.synchronize(); }},
          {"Stream::synchronize", [](const Stream& stream) { stream.synchronize(); }},
          {"Stream::done", [](const Stream& stream) { static_cast<void>(stream.done()); }},
          {"Event",
           [&](const Stream& stream) {
             for (const bool timing : {false, true}) {
               Event event{context, {timing}};
               static_cast<void>(event.done());
               event.record(stream);
               static_cast<void>(event.done());
               Event::borrow(context, event.native()).synchronize();
               stream.wait(event);
             }
           }},
          {"milliseconds_on",
           [](const Stream& stream) { static_cast<void>(milliseconds_on(stream, [] {})); }}};
}

std::map<std::string, Action> calls_on_memory(const Context& context) {
  const auto use = [](const Stream& stream, auto buffer) {
    buffer.fill(stream, 1);
    buffer.upload(stream, std::vector<int>(buffer.size(), 2));
    buffer.view(0, 1).copy_from(stream, buffer.view(1, 1));
    static_cast<void>(buffer.to_vector(stream));
  };
  return {{"Buffer", [&, use](const Stream& stream) { use(stream, Buffer<int>{context, 2}); }},
          {"large Buffer",
           [&, use](const Stream& stream) { use(stream, Buffer<int>{context, 100000}); }},
          {"pool Buffer", [use](const Stream& stream) { use(stream, Buffer<int>{stream, 2}); }},
          {"PinnedBuffer",
           [&, use](const Stream& stream) { use(stream, PinnedBuffer<int>{context, 2}); }},
          {"ManagedBuffer",
           [&, use](const Stream& stream) { use(stream, ManagedBuffer<int>{context, 2}); }},
          {"PitchedBuffer",
           [&](const Stream& stream) {
             PitchedBuffer<int> rows{context, 2, 2};
             rows.upload(stream, std::array{1, 2, 3, 4});
             static_cast<void>(rows.to_vector(stream));
           }},
          {"Array, Texture and Surface", [&](const Stream& stream) {
             Array<float> array{context, 2, 2};
             const Texture texture{array};
             const Surface surface{array};
             array.upload(stream, std::array{1.0F, 2.0F, 3.0F, 4.0F});
             static_cast<void>(array.to_vector(stream));
           }}};
}

std::map<std::string, Action> calls_on_kernels(const CaptureRig& rig, DevicePtr<int> out) {
  const Context& context = rig.context;
  const auto& store = rig.store;
  return {
      {"Module",
       [&, out](const Stream& stream) {
         const Module module{context, support::built("kernels.fatbin")};
         module.constant<float>("gain").upload(stream, 2.0F);
         module.kernel<void(int*, int)>("store")(stream, one_thread, out, 1);
         static_cast<void>(module.global<int>("counter").download(stream));
       }},
      {"a plain launch", [&, out](const Stream& stream) { store(stream, one_thread, out, 1); }},
      {"a plain launch in a scope",
       [&, out](const Stream& stream) {
         const ContextScope scope{context};
         store(stream.native(), one_thread, out, 1);
       }},
      {"launch forms",
       [&, out](const Stream& stream) {
         store(stream, {.block = 1, .shared_bytes = 50000, .cooperative = true}, out, 1);
       }},
      {"occupancy",
       [&](const Stream&) { static_cast<void>(store.resident_blocks(store.best_block_size())); }},
      {"adopt", [&](const Stream&) { Function::adopt(context, store.native()); }},
      {"try_launch",
       [&, out](const Stream& stream) {
         const ContextScope scope{context};
         if (try_launch<void(int*, int)>(store.native(), stream.native(), one_thread, out, 1) !=
             CUDA_SUCCESS)
           throw Error("try_launch failed");
       }},
      {"Batch", [&, out](const Stream& stream) {
         Batch batch{stream};
         for (int round = 0; round < 5; ++round) {
           View<int>{context, out, 1}.upload(batch, {round});
           store(batch, {.block = 1, .priority = 0}, out, round);
           batch.submit();
         }
       }}};
}

std::string failure_of(const Action& action, const Stream& stream, bool on_another_thread) {
  std::string failure;
  const auto attempt = [&] {
    try {
      action(stream);
    } catch (const Error& error) {
      failure = error.what();
    }
  };
  if (on_another_thread) {
    std::thread{attempt}.join();
  } else {
    attempt();
  }
  return failure;
}

}  // namespace

TEST_CASE_METHOD(CaptureRig, "Every call works beside a capture, on its thread or another") {
  Buffer<int> out{context, 1};
  auto actions = calls_on_contexts(context);
  actions.merge(calls_on_memory(context));
  actions.merge(calls_on_kernels(*this, out.ptr()));
  const Stream blocking{context, {.blocking = true}};
  const Stream other{context};
  const support::RawStream raw{context};
  const Stream theirs = Stream::borrow(context, raw.native);
  const Stream legacy = Stream::borrow(context, nullptr);
  for (const auto& entry : actions) {
    for (const bool elsewhere : {false, true}) {
      INFO(entry.first << (elsewhere ? ", on another thread" : ""));
      const Action& action = entry.second;
      during_capture(blocking, [&] {
        CHECK_THAT(failure_of(action, other, elsewhere), Catch::Matchers::Equals(""));
      });
      during_capture(stream, [&] {
        CHECK_THAT(failure_of(action, theirs, elsewhere), Catch::Matchers::Equals(""));
      });
      during_capture(stream, [&] {
        CHECK_THAT(failure_of(action, legacy, elsewhere), Catch::Matchers::Equals(""));
      });
      // The legacy stream cannot be used beside this one, so here it may be refused.
      during_capture(blocking, [&] { failure_of(action, legacy, elsewhere); });
    }
  }
}

TEST_CASE_METHOD(CaptureRig, "Waiting for what is being captured is refused, and spoils nothing") {
  const Stream other{context};
  for (const bool timing : {false, true}) {
    Event inside{context, {timing}};
    Event outside{context, {timing}};
    inside.record(stream);
    outside.record(other);
    during_capture(stream, [&] {
      inside.record(stream);
      const Event borrowed = Event::borrow(context, inside.native());
      CHECK(contains(MESSAGE(ArgumentError, inside.done()), "recorded in a capture"));
      CHECK(contains(MESSAGE(ArgumentError, borrowed.synchronize()), "recorded in a capture"));
      CHECK(contains(MESSAGE(ArgumentError, stream.wait(outside)), "recorded outside it"));
      CHECK(contains(MESSAGE(ArgumentError, Stream::borrow(context, nullptr).wait(inside)),
                     "cannot join"));
      CHECK(contains(MESSAGE(ArgumentError, stream.done()), "being captured"));
      CHECK(contains(MESSAGE(ArgumentError, milliseconds_on(stream, [] {})), "in a capture"));

      // A fork and a join are what a capture is for.
      other.wait(inside);
      store(other, one_thread, captured_out, 3);
      inside.record(other);
      stream.wait(inside);
    });
  }
}

TEST_CASE_METHOD(CaptureRig, "The legacy stream is refused beside the capture of a blocking one") {
  during_capture(Stream{context, {.blocking = true}}, [&] {
    CHECK(contains(MESSAGE(DriverError, store(nullptr, one_thread, captured_out, 3)),
                   "the legacy default stream waits for every blocking stream"));
  });
}

TEST_CASE_METHOD(CaptureRig, "A context is waited for beside a capture, even with its memory full",
                 "[alone]") {
  const support::RawStream theirs{context};
  const auto slow_store = module.kernel<void(int*, int)>("slow_store");
  PinnedBuffer<int> out{context, 1};
  out.host()[0] = 0;
  std::vector<Buffer<char>> ballast;
  for (std::size_t size = std::size_t{1} << 33U; size != 0 && !driver_info().dry_run;) {
    try {
      ballast.emplace_back(context, size);
    } catch (const OutOfMemoryError&) {
      size /= 2;
    }
  }
  during_capture(stream, [&] {
    slow_store(theirs.native, one_thread, out, 5);
    dry_run::fail("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY);
    dry_run::fail("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY);
    context.synchronize();
    CHECK(out.host()[0] == 5);
    ballast.clear();
  });
}

TEST_CASE("Gantry may first meet a context in the middle of a capture") {
  support::start_driver();
  CUcontext theirs = nullptr;
  CUstream blocking = nullptr;
  CUgraph graph = nullptr;
  CALL(cuDevicePrimaryCtxRetain, &theirs, 0);
  CALL(cuCtxSetCurrent, theirs);
  CALL(cuStreamCreate, &blocking, CU_STREAM_DEFAULT);
  CALL(cuStreamBeginCapture, blocking, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK(Context::current().native() == theirs);
  CHECK(Context::primary(0).native() == theirs);
  CHECK(RAW(cuStreamEndCapture)(blocking, &graph) == CUDA_SUCCESS);
}
