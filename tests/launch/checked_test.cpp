#include <unistd.h>

#include <gantry/dry_run/dry_run.hpp>

#include "kernels/types.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::one_thread;

namespace {

struct Checking {
  Checking() { support::set_environment("GANTRY_CHECK", "1"); }
};

struct CheckedRig : Checking, support::Rig {
  Kernel<void(int*, int)> store = module.kernel<void(int*, int)>("store");
  Kernel<void(Slice, Settings)> echo = module.kernel<void(Slice, Settings)>("echo");
};

template <class Action>
std::string warnings_of(Action action) {
  const support::Scratch scratch;
  const int original = dup(STDERR_FILENO);
  REQUIRE(std::freopen(scratch.path("log").c_str(), "wb", stderr) != nullptr);
  static_cast<void>(action());
  static_cast<void>(std::fflush(stderr));
  dup2(original, STDERR_FILENO);
  close(original);
  return support::read_file(scratch.path("log"));
}

}  // namespace

TEST_CASE("Mistake 37: a write outside a buffer names the kernel and the argument") {
  const CheckedRig rig;
  const int line = __LINE__ + 1;
  Buffer<int> plain{rig.context, 3};
  const std::string made = "a buffer of 12 bytes, made at " __FILE__ ":" + std::to_string(line);
  const std::string message =
      MESSAGE(Error, rig.store(rig.stream, one_thread, plain.ptr() + 3, -7));
  CHECK(message.starts_with("store wrote outside argument 0, " + made +
                            ": bytes 0 to 3 past its end\n  0  int* = 0x"));
  CHECK(message.ends_with(" (byte 12 of 12)\n  1  int = -7"));

  Buffer<int> pooled{rig.stream, 1};
  PinnedBuffer<int> pinned{rig.context, 1};
  ManagedBuffer<int> managed{rig.context, 1};
  PitchedBuffer<int> pitched{rig.context, 5, 5};
  for (const DevicePtr<int> start :
       {plain.ptr(), pooled.ptr(), pinned.ptr(), managed.ptr(), pitched.ptr()}) {
    CHECK(start.address() % 256 == 0);
    CHECK(contains(MESSAGE(Error, rig.store(rig.stream, one_thread, start - 10, 0)),
                   "from 37 to 40 bytes before its start"));
    CHECK_NOTHROW(rig.store(rig.stream, one_thread, start, 0));
  }

  // Of very many buffers, those that are passed are still watched.
  std::vector<Buffer<int>> many;
  while (many.size() < 600) many.emplace_back(rig.context, 1);
  CHECK_THROWS_AS(rig.store(rig.stream, one_thread, many.back().ptr() + 1, 0), Error);
}

TEST_CASE(
    "Mistake 37: a pointer into freed memory is refused, inside a struct and in a batch too") {
  const CheckedRig rig;
  const DevicePtr<float> stale = Buffer<float>{rig.context, 8}.ptr();
  const Buffer<float> successor{rig.context, 8};
  const Slice slice{stale.native() + 2, 6};
  const std::string message =
      MESSAGE(ArgumentError, rig.echo(rig.stream, one_thread, slice, Settings{1, 2.5, 3}));
  CHECK(contains(message, "argument 0.data points into freed memory: a buffer of 32 bytes"));
  CHECK(contains(message, "2.5"));
  CHECK_THROWS_AS(rig.echo.function()(rig.stream, one_thread, {slice, Settings{}}), ArgumentError);

  Batch batch{rig.stream};
  for (int i = 0; i < 5; ++i) {
    rig.echo(batch, one_thread, slice, Settings{});
    CHECK_THROWS_AS(batch.submit(), ArgumentError);
  }
}

TEST_CASE("A pointer that the device does not know is a warning, once") {
  const CheckedRig rig;
  const Buffer<float> buffer{rig.context, 4};
  const auto pass = [&](const float* data) {
    return warnings_of([&] { rig.echo(rig.stream, one_thread, Slice{data, 0}, Settings{}); });
  };
  const ContextScope scope{rig.context};
  CUdeviceptr theirs = 0;
  CALL(cuMemAlloc, &theirs, 1 << 21);
  CHECK(pass(nullptr).empty());
  CHECK(pass(buffer.ptr().native() + 4).empty());
  CHECK(pass(device_ptr<float>(theirs + (1 << 21)).native()).empty());
  CHECK(pass(device_ptr<float>(rig.module.global<int>("counter").native()).native()).empty());
  CALL(cuMemFree, theirs);

  const std::vector<float> host(4);
  CHECK(contains(pass(host.data()), "which the device does not know: it is host memory"));
  CHECK(pass(host.data()).empty());
  CHECK(contains(warnings_of([&] {
                   rig.echo(rig.stream, one_thread, Slice{buffer.ptr().native() - 1, 0},
                            Settings{});
                 }),
                 "just outside a buffer of 16 bytes"));
}

TEST_CASE("The checked mode prints the warnings of a binding") {
  const CheckedRig rig;
  CHECK(contains(warnings_of([&] { return rig.module.kernel<void(std::int64_t, int)>("store"); }),
                 "warning: parameter 0 is an integer, but the kernel uses it as an address"));
}

TEST_CASE("Without the checked mode, a binding prints nothing") {
  const support::Rig rig;
  CHECK(warnings_of([&] { return rig.module.kernel<void(std::int64_t, int)>("store"); }).empty());
}

TEST_CASE("Dynamic shared memory that was forgotten is a warning") {
  const CheckedRig rig;
  const Module module{rig.context, support::ptx(R"(.extern .shared .align 4 .b8 tile[];
      .entry needs() { .reg .b32 r; mov.u32 r, tile; ret; }
      .entry does_without() { ret; })")};
  const auto launch = [&](const char* name, std::size_t bytes) {
    return warnings_of([&] { module.kernel<void()>(name)(rig.stream, {1, 1, bytes}); });
  };
  CHECK(launch("needs", 4).empty());
  CHECK(launch("does_without", 0).empty());
  CHECK(contains(launch("needs", 0), "needs uses dynamic shared memory, but shared_bytes is 0"));
}

TEST_CASE("A fault is thrown by its own launch, with its arguments") {
  const CheckedRig rig;
  const auto error = THROWN(DriverError, rig.store(rig.stream, one_thread, nullptr, 5));
  CHECK(error.where().line() == __LINE__ - 1);
  CHECK(error.sticky());
  CHECK(contains(error.what(), "store faulted with CUDA_ERROR_"));
  CHECK(contains(error.what(), "\n  0  int* = null\n  1  int = 5\n"));
}

TEST_CASE("The checked mode stays out of the way of captures") {
  const CheckedRig rig;
  const Stream other{rig.context};
  Buffer<int> out{rig.context, 2};
  support::Capture capture{rig.stream};
  rig.store(rig.stream, one_thread, out, 4);
  rig.store(other, one_thread, Buffer<int>{rig.context, 1}, 5);
  rig.store(other, one_thread, out.view(1, 1), 6);
  capture.end();
  capture.replay();
  CHECK(out.to_vector(rig.stream) == std::vector{4, 6});
}

TEST_CASE("What the checked mode holds back goes with its context", "[dry]") {
  {
    const CheckedRig rig;
    for (int i = 0; i < 1100; ++i)
      rig.store(rig.stream, one_thread, Buffer<int>{rig.context, 1}, i);
    CHECK(dry_run::live_objects() < 1040);
  }
  CHECK(dry_run::live_objects() == 0);
}

TEST_CASE("Only a kernel that names the dynamic shared array is warned of it") {
  const CheckedRig rig;
  const Module module{rig.context, support::ptx(R"(.extern .shared .align 4 .b8 s[];
      // .extern .shared .b8 r[];
      .entry plain(.param .u32 size) { .reg .b32 r; ld.param.u32 r, [size]; /* s */ ret; })")};
  CHECK(warnings_of([&] { module.kernel<void(int)>("plain")(rig.stream, one_thread, 1); }).empty());
}

TEST_CASE("A pool buffer that is destroyed while another stream may use it is named") {
  const CheckedRig rig;
  const Stream other{rig.context};
  const auto after = [&](auto use) {
    return warnings_of([&] {
      Buffer<int> pooled{rig.stream, 1};
      rig.stream.synchronize();
      use(pooled);
    });
  };
  const int line = __LINE__ + 1;
  const std::string warning = after([&](Buffer<int>& b) { rig.store(other, one_thread, b, 1); });
  CHECK(warning.starts_with(__FILE__ ":" + std::to_string(line) +
                            ": warning: the pool buffer of 4 bytes made at "));
  CHECK(contains(after([&](Buffer<int>& b) { b.fill(other, 1); }), "on another stream"));
  CHECK(after([&](Buffer<int>& b) { rig.store(rig.stream, one_thread, b, 1); }).empty());
  CHECK(after([&](Buffer<int>& b) { static_cast<void>(b.to_vector(other)); }).empty());
  CHECK(after([&](Buffer<int>& b) {
          b.upload(other, {1});
          Event used{rig.context};
          used.record(other);
          rig.stream.wait(used);
        }).empty());
}

TEST_CASE("A kernel that breaks the promise of a concurrent batch is named") {
  const CheckedRig rig;
  dry_run::on_launch("poke", [](const dry_run::Launch& launch) {
    launch.argument<int*>(0)[launch.argument<int>(1)] += 1;
  });
  const Module module{rig.context, support::ptx(R"(.entry poke(.param .u64 p, .param .u32 i) {
      .reg .b64 at; .reg .b32 index;
      ld.param.u64 at, [p]; ld.param.u32 index, [i]; mad.wide.u32 at, index, 4, at;
      red.add.u32 [at], 1; ret; })")};
  Buffer<int> data{rig.context, 8};
  Batch batch{rig.stream, {.concurrent = true}};
  const auto poke = module.kernel<void(int*, int)>("poke");
  poke(batch, one_thread, data.view(2, 2), 1);
  CHECK_NOTHROW(batch.submit());
  poke(batch, one_thread, data.view(2, 2), 2);
  CHECK(MESSAGE(Error, batch.submit()) ==
        "poke broke the promise of a concurrent batch: it wrote byte 8 of argument 0, which has 8 "
        "bytes");
  module.kernel<void(const int*, int)>("poke")(batch, one_thread, data, 1);
  CHECK(contains(MESSAGE(Error, batch.submit()),
                 "byte 4 of argument 0, which it was given only to read"));
}

TEST_CASE("A programmatic launch of code with no wait in it is made in order, with the reason",
          "[nvrtc]") {
  const CheckedRig rig;
  if (rig.context.device().arch().number < 90) SKIP("this takes sm_90");
  const LaunchConfig early{.block = 1, .programmatic = true};
  CHECK(contains(warnings_of([&] { rig.store(rig.stream, early, Buffer<int>{rig.context, 1}, 1); }),
                 "its code was built for an architecture before sm_90"));
  const auto image_in = [&](Format format) {
    return compile(R"(__device__ __noinline__ void wait() { asm volatile("griddepcontrol.wait;"); }
        __global__ void waits() { asm volatile("griddepcontrol.wait;"); }
        __global__ void calls() { wait(); }
        __global__ void in_ptx() { asm volatile("griddepcontrol.launch_dependents;"); }
        __global__ void in_cubin() { asm volatile("griddepcontrol.launch_dependents;"); })",
                   {.format = format});
  };
  for (const Format format : {Format::ptx, Format::cubin}) {
    const Module module{rig.context, image_in(format)};
    const auto warning_for = [&](const char* name) {
      return warnings_of([&] { module.kernel<void()>(name)(rig.stream, early); });
    };
    CHECK(warning_for("waits").empty());
    CHECK(warning_for("calls").empty());
    CHECK(contains(warning_for(format == Format::ptx ? "in_ptx" : "in_cubin"),
                   "has no cudaGridDependencySynchronize"));
  }
}
