#include "support/rig.hpp"

using namespace gantry;

TEST_CASE("A module loads the kernels of a library, fatbin by fatbin") {
  const support::Rig rig;
  const support::Scratch scratch;
  const std::string first =
      scratch.write("first.cu", "__global__ void store(int* out, int n) { *out = n; }");
  const std::string second =
      scratch.write("second.cu", "__device__ int answer = 42; __global__ void idle() {}");
  support::run(
      NVCC " -shared -cudart=none -Xcompiler=-fPIC -arch=" + rig.context.device().arch().name() +
      " " + first + " " + second + " -o " + scratch.path("both.so"));

  const Module module{rig.context, Image::from_file(scratch.path("both.so"))};
  Buffer<int> out{rig.context, 1};
  module.kernel<void(int*, int)>("store")(rig.stream, support::one_thread, out, 7);
  CHECK(out.to_vector(rig.stream) == std::vector{7});
  CHECK(module.global<int>("answer").download(rig.stream) == 42);
  CHECK_THROWS_AS(module.kernel<void(int)>("idle"), SignatureError);
  CHECK(support::contains(MESSAGE(ArgumentError, module.native()), "holds 2 fatbins"));
}
