#include <algorithm>
#include <numeric>

#include <gantry/dry_run/dry_run.hpp>

#include "driver/newer_types.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::one_thread;

namespace {

struct GreenRig : support::Rig {
  Context green = Context::green(0, 16);
  Stream green_stream{green};
  Kernel<void(int*, int)> store = module.kernel<void(int*, int)>("store");
  Buffer<int> out{context, 1};
};

}  // namespace

TEST_CASE_METHOD(GreenRig, "A green context and its primary context share kernels and memory") {
  const support::RawStream raw{green};
  const Module green_module{green, support::built("kernels.ptx")};
  Buffer<int> green_out{green, 1};
  int value = 0;
  for (const StreamRef on : {StreamRef{stream}, StreamRef{green_stream}, StreamRef{raw.native}}) {
    for (const auto& kernel : {store, green_module.kernel<void(int*, int)>("store")}) {
      kernel(on, one_thread, out, ++value);
      green_out.copy_from(on, out);
      CHECK(green_out.to_vector(on) == std::vector{value});
      Batch batch{context, on};
      for (int round = 0; round < 5; ++round) {
        out.upload(batch, {0});
        kernel(batch, one_thread, green_out, ++value);
        out.copy_from(batch, green_out);
        batch.submit();
        CHECK(out.to_vector(on) == std::vector{value});
      }
    }
  }
  Buffer<int> pooled{green_stream, 1};
  pooled.fill(green_stream, 4);
  Event filled{context};
  filled.record(green_stream);
  stream.wait(filled);
  CHECK(pooled.to_vector(stream) == std::vector{4});
  CHECK(
      contains(MESSAGE(ArgumentError, out.fill(Stream{Context::create(0)}, 1)), "another context"));
}

TEST_CASE_METHOD(GreenRig, "A green context's default stream is its own") {
  const Stream its_default = Stream::borrow(green, nullptr);
  const auto slow_store = module.kernel<void(int*, int)>("slow_store");
  PinnedBuffer<int> seen{context, 1};
  slow_store(its_default, one_thread, seen, 1);
  its_default.synchronize();
  CHECK(seen.host()[0] == 1);
  Batch batch{green, nullptr};
  slow_store(batch, one_thread, seen, 2);
  CHECK_NOTHROW(out.fill(nullptr, 1));
  CHECK_THROWS_AS(out.fill(its_default, 1), ArgumentError);
  batch.submit();
  its_default.synchronize();
  CHECK(seen.host()[0] == 2);
}

TEST_CASE_METHOD(GreenRig, "Occupancy counts the multiprocessors of a green context") {
  const unsigned each = store.resident_blocks(1024) / context.multiprocessors();
  const unsigned most = store.resident_blocks(green, 1024);
  CHECK(green.multiprocessors() == 16);
  CHECK(most == each * 16);
  CHECK(Module{green, support::built("kernels.ptx")}.function("store").resident_blocks(1024) ==
        most);
  CHECK(contains(MESSAGE(ArgumentError, store.resident_blocks(Context::create(0), 1)),
                 "another context"));

  const support::RawStream raw{green};
  Batch batch{context, raw.native};
  for (const QueueRef queue : {QueueRef{green_stream}, QueueRef{raw.native}, QueueRef{batch}}) {
    CHECK(contains(
        MESSAGE(ArgumentError,
                store(queue, {.grid = most + 1, .block = 1024, .cooperative = true}, out, 1)),
        "a green context with 16 multiprocessors"));
    store(queue, {.grid = most, .block = 1024, .cooperative = true}, out, 1);
    batch.submit();
  }
  CHECK(contains(
      MESSAGE(ArgumentError, store(green_stream, {.grid = 16, .block = 1, .cluster = 16}, out, 1)),
      context.device().arch().number >= 90 ? "allows this kernel 8" : "take sm_90"));
  green.synchronize();
  CHECK(out.to_vector(stream) == std::vector{1});
}

TEST_CASE_METHOD(GreenRig, "Work stays on a green context's multiprocessors, in a graph too",
                 "[gpu]") {
  const auto mark = module.kernel<void(int*)>("mark_multiprocessor");
  Buffer<int> marks{context, 1024};
  const auto marked_by = [&](const Stream& on) {
    Batch batch{context, on.native()};
    marks.fill(on, 0);
    mark(on, {.grid = 2000, .block = 1024}, marks);
    for (int round = 0; round < 6; ++round) {
      mark(batch, {.grid = 2000, .block = 1024}, marks);
      batch.submit();
    }
    return marks.to_vector(on);
  };
  const Context rest = Context::green(0, context.multiprocessors() - 16, 16);
  const std::vector<int> first = marked_by(green_stream);
  const std::vector<int> second = marked_by(Stream{rest});
  CHECK(std::ranges::count(first, 1) == 16);
  CHECK(std::ranges::count(second, 1) == context.multiprocessors() - 16);
  CHECK(std::inner_product(first.begin(), first.end(), second.begin(), 0) == 0);
}

TEST_CASE_METHOD(GreenRig, "A green context that the device cannot give is refused") {
  CHECK(Context::green(0, 15).multiprocessors() == 16);
  CHECK(contains(MESSAGE(ArgumentError, Context::green(0, 0)), "needs a multiprocessor"));
  CHECK(contains(MESSAGE(ArgumentError, Context::green(0, 10000)),
                 "the device has " + std::to_string(context.multiprocessors())));
  CHECK(contains(MESSAGE(ArgumentError, Context::green(0, 8, 1)), "start at 0 or "));
}

TEST_CASE_METHOD(GreenRig, "A green context of other code is recognised when it is borrowed") {
  CUdevResource whole{};
  CUdevResource part{};
  unsigned count = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx theirs = nullptr;
  CUcontext native = nullptr;
#define GREEN_CALL(name, ...) \
  support::succeed(driver_function<PFN_##name##_v12040>(#name, 12040)(__VA_ARGS__), #name)
  GREEN_CALL(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
  GREEN_CALL(cuDevSmResourceSplitByCount, &part, &count, &whole, nullptr, 0, 24);
  GREEN_CALL(cuDevResourceGenerateDesc, &description, &part, 1);
  GREEN_CALL(cuGreenCtxCreate, &theirs, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  GREEN_CALL(cuCtxFromGreenCtx, &native, theirs);
  {
    const Stream on{Context::borrow(native)};
    CHECK(on.context().multiprocessors() == part.sm.smCount);
    store(on, one_thread, out, 6);
    out.upload(on, {out.to_vector(on)[0] + 1});
    on.synchronize();
  }
  GREEN_CALL(cuGreenCtxDestroy, theirs);
#undef GREEN_CALL
  // The staging memory that it used goes on to other streams.
  out.upload(stream, {out.to_vector(stream)[0] + 1});
  CHECK(out.to_vector(stream) == std::vector{8});
}

TEST_CASE("A green context keeps its primary context, and leaves nothing behind", "[dry]") {
  support::start_driver();
  {
    const Stream stream{Context::green(0, 8)};
    Buffer<int> buffer{stream, 1};
    buffer.upload(stream, {3});
    CHECK(buffer.to_vector(stream) == std::vector{3});
  }
  CHECK(dry_run::live_objects() == 0);
}
