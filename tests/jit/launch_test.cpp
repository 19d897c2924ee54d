#include "support/rig.hpp"

using namespace gantry;
using support::contains;

namespace {

struct Affine {
  float scale;
  int offset;
};

constexpr std::string_view source = R"(
    struct Affine { float scale; int offset; };
    __constant__ Affine settings;
    __constant__ float weights[2][2];
    namespace ns { __device__ unsigned counter; }
    template <class T, int N> __global__ void apply(T* out, Affine more) {
      *out = (N * settings.scale + settings.offset) * more.scale + more.offset + weights[1][1];
    })";

}  // namespace

TEST_CASE("One call goes from source to a checked kernel") {
  const Context context = support::start_driver();
  CHECK(compile_kernel<void(double*, Affine)>(context, source, instantiation<double>("apply", 3))
            .report()
            .clean());
  CHECK_THROWS_AS((compile_kernel<void(float*, Affine)>(context, source, "apply<double, 3>")),
                  SignatureError);
  CHECK(compile(source).entry().arch == context.device().arch());
}

TEST_CASE("Source proves the types of variables") {
  const Module module{support::start_driver(), compile(source)};
  CHECK(module.constant<float[4]>("weights").size() == 4);
  CHECK(module.constant<Affine>("settings").size_bytes() == 8);
  CHECK(module.global<unsigned>("ns::counter").size() == 1);
  CHECK(contains(MESSAGE(SignatureError, module.constant<int[4]>("weights")),
                 "is int on the host and float on the device"));
  CHECK_THROWS_AS(module.constant<double>("settings"), SignatureError);
  CHECK_THROWS_AS(module.global<float>("ns::counter"), SignatureError);
}

TEST_CASE("What NVRTC compiled computes the right value", "[gpu]") {
  const Context context = support::start_driver();
  const Stream stream{context};
  for (const Format format : {Format::cubin, Format::ptx}) {
    const Module module{
        context, compile(source, {.format = format, .instantiations = {"apply<double, 3>"}})};
    module.constant<Affine>("settings").upload(stream, Affine{2, 1});
    module.constant<float[2][2]>("weights").upload(stream, {0, 0, 0, 0.5F});
    Buffer<double> out{context, 1};
    module.kernel<void(double*, Affine)>("apply<double, 3>")(stream, support::one_thread, out,
                                                             Affine{10, 4});
    CHECK(out.to_vector(stream) == std::vector{74.5});
  }
}
