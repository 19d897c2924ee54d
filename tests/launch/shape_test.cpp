#include <thread>

#include <vector_types.h>

#include "support/rig.hpp"

using namespace gantry;

namespace {

using Measure = Kernel<void(unsigned*)>;
using Shape = std::vector<unsigned>;

struct ShapeRig : support::Rig {
  Buffer<unsigned> out{context, 7};
  Measure measure = module.kernel<void(unsigned*)>("measure");

  /// The grid, the block and the dynamic shared memory that the kernel saw; zeros if it did not
  /// run.
  Shape launched(const Measure& kernel, const LaunchConfig& config) {
    out.fill(stream, 0);
    kernel(stream, config, out);
    return out.to_vector(stream);
  }

  std::string refusal(const Measure& kernel, const LaunchConfig& config) {
    return MESSAGE(ArgumentError, kernel(stream, config, out));
  }

  /// A kernel with these directives that writes the block alone.
  Measure with_directives(const std::string& directives, const char* target = "sm_75") {
    const Image image =
        support::ptx(".entry measure_required(.param .u64 out) " + directives + R"( {
      .reg .b64 a; .reg .b32 n;
      ld.param.u64 a, [out];
      mov.u32 n, %ntid.x; st.u32 [a+12], n;
      mov.u32 n, %ntid.y; st.u32 [a+16], n;
      ret; })",
                     "8.0", target);
    return Module{context, image}.kernel<void(unsigned*)>("measure_required");
  }

  static int attribute(const Measure& kernel, CUfunction_attribute which) {
    int value = 0;
    CALL(cuFuncGetAttribute, &value, which, kernel.native());
    return value;
  }
};

}  // namespace

TEST_CASE_METHOD(ShapeRig, "A shape is made of any integers, or a dim3") {
  CHECK(launched(measure,
                 {.grid = {std::size_t{2}, short{3}, 4LL}, .block = {8, 4}, .shared_bytes = 64}) ==
        Shape{2, 3, 4, 8, 4, 1, 64});
  CHECK(launched(measure, {dim3{5, 6}, 1024}) == Shape{5, 6, 1, 1024, 1, 1, 0});
  CHECK(MESSAGE(ArgumentError, Dim3{1, -3}) ==
        "the y of a grid or a block is -3, which is negative");
  CHECK(MESSAGE(ArgumentError, Dim3{1LL << 32}) ==
        "the x of a grid or a block is 4294967296, which is too large for 32 bits");
}

TEST_CASE_METHOD(
    ShapeRig,
    "Mistake 19: a dimension over its limit is named, and an empty grid launches nothing") {
  CHECK(launched(measure, {.grid = {1, 65535}, .block = 1})[1] == 65535);
  CHECK(refusal(measure, {.grid = {1, 65536}, .block = 1}) ==
        "measure: grid.y is 65536, and " + device() + " allows 1 to 65535");
  CHECK(refusal(measure, {.grid = 1U << 31U, .block = 1}) ==
        "measure: grid.x is 2147483648, and " + device() + " allows 1 to 2147483647");
  CHECK(refusal(measure, {.grid = 1, .block = {1, 1, 65}}) ==
        "measure: block.z is 65, and " + device() + " allows 1 to 64");
  CHECK(refusal(measure, {.grid = 1, .block = {32, 0}}) ==
        "measure: block.y is 0, and " + device() + " allows 1 to 1024");
  CHECK(launched(measure, {.grid = 0, .block = 32}) == Shape(7));
  CHECK(launched(measure, {.grid = {4, 0}, .block = 0}) == Shape(7));
}

TEST_CASE_METHOD(ShapeRig,
                 "Mistake 18: a block over the kernel's limit is refused, with the reason") {
  const auto bounded = module.kernel<void(unsigned*)>("measure_bounded");
  CHECK(launched(bounded, {.block = {2, 64}}) == Shape{1, 1, 1, 2, 64, 1, 0});
  CHECK(refusal(bounded, {.block = {32, 5}}) ==
        "measure_bounded: a block of 32 x 5 x 1 has 160 threads, and the kernel allows 128 (its "
        ".maxntid, from __launch_bounds__)");
  CHECK(
      refusal(measure, {.block = {64, 32}}) ==
      "measure: a block of 64 x 32 x 1 has 2048 threads, and the kernel allows 1024 (the most on " +
          device() + ")");
}

TEST_CASE_METHOD(ShapeRig,
                 "Mistake 18: a required block is the default, and any other is refused") {
  const Measure required = with_directives(".reqntid 32, 4");
  const Shape shape = launched(required, {.grid = 2});
  CHECK(Shape{shape[3], shape[4]} == Shape{32, 4});
  CHECK(launched(required, {.grid = 2, .block = {32, 4}}) == shape);
  CHECK(refusal(required, {.block = 128}) ==
        "measure_required: the block is 128 x 1 x 1, but the kernel's .reqntid requires 32 x 4 x "
        "1; omit the block to get that");
  CHECK(refusal(measure, {.grid = 2}) ==
        "measure: no block size was given, and the kernel has no .reqntid to take it from");
}

TEST_CASE_METHOD(ShapeRig,
                 "Mistake 18: a block that the registers cannot hold is refused, with their count",
                 "[gpu]") {
  const auto kernel = module.kernel<void(float*)>("hungry");
  int threads = 0;
  int registers = 0;
  CALL(cuFuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel.native());
  CALL(cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel.native());
  REQUIRE(threads < 1024);
  Buffer<float> data{context, 120};
  kernel(stream, {.block = threads}, data);
  CHECK(MESSAGE(ArgumentError, kernel(stream, {.block = 1024}, data)) ==
        "hungry: a block of 1024 x 1 x 1 has 1024 threads, and the kernel allows " +
            std::to_string(threads) + " (it uses " + std::to_string(registers) +
            " registers a thread)");
  CHECK_NOTHROW(stream.synchronize());
}

TEST_CASE_METHOD(ShapeRig, "A grid must be whole clusters") {
  if (context.device().arch().number < 90) SKIP("clusters take sm_90");
  const Measure clustered = with_directives(".explicitcluster .reqnctapercluster 2, 1, 1", "sm_90");
  CHECK(launched(clustered, {.grid = 4, .block = 32})[3] == 32);
  CHECK(refusal(clustered, {.grid = 3, .block = 32}) ==
        "measure_required: grid.x is 3, which is no multiple of the kernel's cluster of 2 x 1 x 1");
}

TEST_CASE_METHOD(ShapeRig, "Mistake 17: shared memory is opted into, up to the device's limit") {
  const auto tiled = module.kernel<void(unsigned*)>("measure_with_tile");
  const int limit =
      context.device().attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  const int fixed = attribute(tiled, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  CHECK(fixed == (driver_info().dry_run ? 0 : 16384));
  const auto most = static_cast<std::size_t>(limit - fixed);
  for (const std::size_t bytes : {std::size_t{40000}, most, std::size_t{100}}) {
    CHECK(launched(tiled, {.block = 1, .shared_bytes = bytes})[6] == bytes);
  }
  CHECK(refusal(tiled, {.block = 1, .shared_bytes = most + 1}) ==
        "measure_with_tile: " + std::to_string(most + 1) + " bytes of dynamic shared memory and " +
            std::to_string(fixed) + " of static are more than the " + std::to_string(limit) +
            " that a block can have on " + device());
  CHECK_THROWS_AS(launched(tiled, {.block = 1, .shared_bytes = (std::size_t{1} << 32U) + 8}),
                  ArgumentError);
}

TEST_CASE_METHOD(ShapeRig, "Mistake 17: the limit only rises, whichever thread or handle asks") {
  const Measure second_handle = module.kernel<void(unsigned*)>("measure");
  const Measure third_handle = module.kernel<void(unsigned*)>("measure");
  const auto ramp = [&](const Measure& kernel, std::size_t top) {
    const Stream own{context};
    for (std::size_t bytes = top - 8000; bytes <= top; bytes += 16)
      kernel(own, {.block = 1, .shared_bytes = bytes}, out);
    own.synchronize();
  };
  {
    const std::jthread high{ramp, measure, 64000};
    const std::jthread low{ramp, second_handle, 60000};
  }
  CHECK(launched(third_handle, {.block = 1, .shared_bytes = 50000})[6] == 50000);
  CHECK(attribute(measure, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) == 64000);
}
