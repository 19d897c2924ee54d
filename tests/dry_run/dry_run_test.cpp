#include <vector_types.h>

#include <gantry/dry_run/dry_run.hpp>

#include "kernels/types.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;
using support::Rig;

TEST_CASE_METHOD(Rig, "The dry run records each launch, with its arguments decoded", "[dry]") {
  module.kernel<void(float, double)>("echo")(
      stream, {.grid = {2, 3}, .block = 32, .shared_bytes = 8}, 0.1, -2);
  module.kernel<void(float*, int4)>("echo")(nullptr, one_thread, nullptr, int4{1, 2, 3, 255});
  Buffer<int> out{context, 4};
  module.kernel<void(int*, int)>("store")(stream, one_thread, out.view(1, 1), -5);

  const auto launches = dry_run::launches();
  REQUIRE(launches.size() == 3);
  CHECK(launches[0].text() ==
        R"(echo<float, double>: grid 2 x 3 x 1, block 32 x 1 x 1, 8 bytes of dynamic shared memory
  0  float   0.1
  1  double  -2)");
  CHECK(launches[0].stream == stream.native());
  CHECK(launches[1].arguments[0].value == "null");
  CHECK(launches[1].arguments[1].value == "bytes 01000000 02000000 03000000 ff000000");
  CHECK(launches[2].arguments[0].value.ends_with(" (byte 4 of an allocation of 16)"));
  CHECK(launches[2].arguments[1].value == "-5");
  CHECK(launches[2].argument<DevicePtr<int>>(0) == out.ptr() + 1);
  CHECK(MESSAGE(ArgumentError, launches[2].argument<double>(1)) ==
        "store: argument 1 is 4 bytes, not 8");
  CHECK(MESSAGE(ArgumentError, launches[2].argument<int>(2)) ==
        "store: there is no argument 2 among 2");
  CHECK(MESSAGE(ArgumentError, launches[2].variable<int>("absent")) ==
        "store: its module has no variable absent");
  dry_run::reset();
  CHECK(dry_run::launches().empty());
}

TEST_CASE_METHOD(Rig, "The dry run runs no kernel, and a stand-in only when something waits",
                 "[dry]") {
  dry_run::reset();
  const auto store = module.kernel<void(int*, int)>("store");
  Buffer<int> out{context, 1};
  out.fill(stream, 1);
  store(stream, one_thread, out, 2);
  CHECK(out.to_vector(stream) == std::vector{1});

  int calls = 0;
  dry_run::on_launch("store", [&](const dry_run::Launch&) { ++calls; });
  store(stream, one_thread, out, 2);
  CHECK(calls == 0);
  stream.synchronize();
  CHECK(calls == 1);
}

TEST_CASE_METHOD(Rig, "An injected error comes once, at the call chosen", "[dry]") {
  dry_run::fail("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY, 1);
  CHECK_NOTHROW(Buffer<int>{context, 1});
  CHECK(MESSAGE(DriverError, Buffer<int>{context, 1}) ==
        "allocating 4 bytes: cuMemAlloc failed with CUDA_ERROR_OUT_OF_MEMORY (2): reported by the "
        "dry-run driver\n  the device has 16384 MiB free, of 16384");
  CHECK_NOTHROW(Buffer<int>{context, 1});
  CHECK(MESSAGE(ArgumentError, dry_run::fail("cuMalloc", CUDA_ERROR_UNKNOWN)) ==
        "the dry-run driver has no function cuMalloc to fail");

  dry_run::fail("cuStreamSynchronize", CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK(THROWN(DriverError, stream.synchronize()).sticky());
  CHECK(THROWN(DriverError, Buffer<int>{context, 1}).result() == CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_CASE_METHOD(Rig, "Mistake 15: a cubin that the driver rejects falls back to the PTX beside it",
                 "[dry]") {
  dry_run::fail("cuModuleLoadDataEx", CUDA_ERROR_INVALID_IMAGE);
  CHECK(Module{context, support::built("kernels.fatbin")}.entry().format == Format::ptx);
  CHECK(Module{context, support::built("kernels.fatbin")}.entry().format == Format::cubin);
}

TEST_CASE_METHOD(Rig, "A launch is made again in its context if the driver asks for that",
                 "[dry]") {
  dry_run::fail("cuLaunchKernel", CUDA_ERROR_INVALID_CONTEXT);
  module.kernel<void(int, int, int)>("echo")(stream, one_thread, 1, 2, 3);
  CHECK(dry_run::launches().size() == 1);
  CHECK(support::current_context() == nullptr);
}

TEST_CASE("Everything that Gantry makes in the driver is destroyed again", "[dry]") {
  {
    const Rig rig;
    const Context own = Context::create(1);
    const std::tuple things{Buffer<int>{own, 1}, PinnedBuffer<int>{own, 1},
                            PitchedBuffer<int>{own, 1, 1}, Event{own}};
    rig.module.constant<float>("gain").upload(rig.stream, 1);
  }
  CHECK(dry_run::live_objects() == 0);

  // Here the context stays, and cannot take forgotten objects with it.
  const Context context = Context::primary(0);
  {
    const Rig rig;
    const std::tuple things{Buffer<int>{context, 1}, PinnedBuffer<int>{context, 1}, Event{context}};
    CHECK(dry_run::live_objects() == 6);
  }
  CHECK(dry_run::live_objects() == 1);
}
