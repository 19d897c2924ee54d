#include <numeric>

#include <vector_types.h>

#include <gantry/driver/texture.hpp>
#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;

namespace {

using Texels = std::vector<float>;

constexpr std::string_view readers = R"(
    __global__ void read(cudaTextureObject_t t, int kind, float x, float y, float z, float* out) {
      for (int i = 0; kind < 0 && i < 100; ++i) __nanosleep(1000000);
      *out = kind <= 0 ? tex1Dfetch<float>(t, x) : kind == 1 ? tex1D<float>(t, x)
           : kind == 2 ? tex2D<float>(t, x, y) : kind == 3 ? tex3D<float>(t, x, y, z) : tex2D<short2>(t, x, y).y;
    }
    __global__ void write(cudaSurfaceObject_t s, float value) { surf2Dwrite(value, s, 4, 1); })";

Texels ramp_of(std::size_t count) {
  Texels values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

struct TextureRig {
  Context context = support::start_driver();
  Stream stream{context};
  Module module{context, compile(readers)};
  Kernel<void(TextureHandle, int, float, float, float, float*)> reader =
      module.kernel<void(TextureHandle, int, float, float, float, float*)>("read");
  Buffer<float> out{context, 1};

  float read(const Texture& texture, int kind, double x, double y = 0, double z = 0) {
    reader(stream, support::one_thread, texture, kind, x, y, z, out);
    return out.to_vector(stream)[0];
  }
};

}  // namespace

TEST_CASE("Arrays of one, two and three dimensions are copied to and from everything") {
  const support::Rig rig;
  for (const auto [width, height, depth] :
       {std::array<std::size_t, 3>{30, 0, 0}, {6, 5, 0}, {2, 3, 5}}) {
    Array<float> array{rig.context, width, height, depth};
    Array<float> other{rig.context, width, height, depth};
    Buffer<float> flat{rig.context, 30};
    PitchedBuffer<float> rows{rig.context, array.width(), array.height(), array.depth()};
    array.upload(rig.stream, ramp_of(30));
    array.copy_to(rig.stream, flat);
    other.copy_from(rig.stream, flat);
    other.copy_to(rig.stream, rows.view());
    array.upload(rig.stream, Texels(30));
    array.copy_from(rig.stream, rows.view());
    CHECK(array.to_vector(rig.stream) == ramp_of(30));
    CHECK(flat.to_vector(rig.stream) == ramp_of(30));
    CHECK(contains(MESSAGE(ArgumentError, array.upload(rig.stream, Texels(29))),
                   "the array holds 30 elements"));
  }
  CHECK(contains(MESSAGE(ArgumentError, Array<float3>{rig.context, 4}),
                 "float3 is not; add a fourth channel"));
  CHECK(contains(MESSAGE(ArgumentError, Array<double>{rig.context, 4}), "double is not"));
  CHECK(contains(MESSAGE(ArgumentError, Array<float>{rig.context, 4, 1 << 20}),
                 "its height is 1048576"));
  CHECK(contains(MESSAGE(ArgumentError, Array<float>{rig.context, 4, 0, 4}), "its height is 0"));
}

TEST_CASE("Mistake 34: what CUDA does not support for a texture is refused, with the rule") {
  const support::Rig rig;
  const Array<unsigned char> bytes{rig.context, 8, 8};
  const Array<int> ints{rig.context, 8, 8};
  Buffer<float> flat{rig.context, 4096};
  const Sampling linear{.filter = Sampling::Filter::linear};
  CHECK(contains(MESSAGE(ArgumentError, Texture{bytes, linear}),
                 "linear filtering needs reads that give floats"));
  CHECK(contains(MESSAGE(ArgumentError, Texture{ints, {.normalized_values = true}}),
                 "only 8- and 16-bit integers"));
  CHECK(contains(MESSAGE(ArgumentError, Texture{ints, {.edge = Sampling::Edge::wrap}}),
                 "need normalized_coordinates"));
  CHECK(contains(MESSAGE(ArgumentError, Texture{flat, linear}), "fetched by index"));
  CHECK(contains(MESSAGE(ArgumentError, Texture{flat.view(1, 8)}),
                 "a multiple of 512 bytes, and is 4 past one"));
  CHECK(contains(
      MESSAGE(ArgumentError, Texture{PitchedView<float>{rig.context, flat.ptr(), 100, 25, 4}}),
      "its pitch is 100 bytes, and must be a multiple of 32"));
  CHECK(contains(MESSAGE(ArgumentError, Texture{PitchedBuffer<float>{rig.context, 4, 4, 2}}),
                 "only two dimensions"));
}

TEST_CASE("Textures and surfaces keep their memory, and leave nothing behind", "[dry]") {
  const Context context = support::start_driver();
  const std::size_t before = dry_run::live_objects();
  {
    const Texture texture{Array<float>{context, 4}};
    const Texture linear{Buffer<float>{context, 4}};
    CHECK(dry_run::live_objects() == before + 4);
  }
  CHECK(dry_run::live_objects() == before);
}

TEST_CASE("Textures read what was put in them, as their sampling says", "[gpu]") {
  TextureRig rig;
  const Sampling linear{.filter = Sampling::Filter::linear};
  Buffer<float> flat{rig.context, 24};
  PitchedBuffer<float> rows{rig.context, 4, 6};
  Array<float> line{rig.context, 24};
  Array<float> plane{rig.context, 4, 6};
  Array<float> volume{rig.context, 4, 3, 2};
  flat.upload(rig.stream, ramp_of(24));
  rows.upload(rig.stream, ramp_of(24));
  for (Array<float>* array : {&line, &plane, &volume}) array->upload(rig.stream, ramp_of(24));

  CHECK(rig.read(Texture{flat}, 0, 17) == 17);
  CHECK(rig.read(Texture{line, linear}, 1, 3) == 2.5);
  CHECK(rig.read(Texture{rows, linear}, 2, 1.5, 2) == 7);
  CHECK(rig.read(Texture{volume}, 3, 1.5, 2.5, 1.5) == 21);
  CHECK(rig.read(Texture{plane}, 2, 9, 0) == 3);
  CHECK(rig.read(Texture{plane, {.edge = Sampling::Edge::border, .border = {-7}}}, 2, 9, 0) == -7);
  CHECK(rig.read(Texture{plane, {.edge = Sampling::Edge::wrap, .normalized_coordinates = true}}, 2,
                 1.3, 0) == 1);
  CHECK(rig.read(Texture{plane, {.edge = Sampling::Edge::mirror, .normalized_coordinates = true}},
                 2, 1.3, 0) == 2);

  Array<unsigned char> bytes{rig.context, 1, 1};
  Array<short2> pairs{rig.context, 1, 1};
  bytes.upload(rig.stream, std::array<unsigned char, 1>{255});
  pairs.upload(rig.stream, std::array{short2{1, -300}});
  CHECK(rig.read(Texture{bytes, {.filter = Sampling::Filter::linear, .normalized_values = true}}, 2,
                 0.5, 0.5) == 1);
  CHECK(rig.read(Texture{pairs}, 4, 0, 0) == -300);

  rig.module.kernel<void(SurfaceHandle, float)>("write")(rig.stream, support::one_thread,
                                                         Surface{plane}, 99);
  CHECK(plane.to_vector(rig.stream)[5] == 99);

  // A texture that goes while its kernel is queued must not become the next one.
  rig.reader(rig.stream, support::one_thread, Texture{flat}, -1, 17, 0, 0, rig.out);
  const Buffer<float> other{rig.context, 24};
  const Texture next{other};
  CHECK(rig.out.to_vector(rig.stream)[0] == 17);
}

TEST_CASE("A texture reference of old PTX can be bound", "[gpu]") {
  TextureRig rig;
  const Module old{rig.context, support::ptx(R"(.global .texref image;
      .entry plane(.param .u64 out) { .reg .b64 a; .reg .f32 v<4>, x;
        ld.param.u64 a, [out]; mov.f32 x, 1.5;
        tex.2d.v4.f32.f32 {v0, v1, v2, v3}, [image, {x, x}]; st.f32 [a], v0; ret; }
      .entry line(.param .u64 out) { .reg .b64 a; .reg .f32 v<4>; .reg .s32 i;
        ld.param.u64 a, [out]; mov.s32 i, 9;
        tex.1d.v4.f32.s32 {v0, v1, v2, v3}, [image, {i}]; st.f32 [a], v0; ret; })")};
  Array<float> array{rig.context, 4, 6};
  PitchedBuffer<float> rows{rig.context, 6, 4};
  Buffer<float> flat{rig.context, 24};
  array.upload(rig.stream, ramp_of(24));
  rows.upload(rig.stream, ramp_of(24));
  flat.upload(rig.stream, ramp_of(24));
  const auto read = [&](const char* kernel, const Texture& texture) {
    old.bind_texture("image", texture);
    old.kernel<void(float*)>(kernel)(rig.stream, support::one_thread, rig.out);
    return rig.out.to_vector(rig.stream)[0];
  };
  CHECK(read("plane", Texture{array}) == 5);
  CHECK(read("plane", Texture{rows}) == 7);
  CHECK(read("line", Texture{flat}) == 9);
  CHECK_THROWS_AS(old.bind_texture("absent", Texture{flat}), SignatureError);
}

TEST_CASE("Textures and arrays are as large as the driver allows, and no larger") {
  const Context context = support::start_driver();
  std::size_t widest = 0;
  CALL(cuDeviceGetTexture1DLinearMaxWidth, &widest, CU_AD_FORMAT_UNSIGNED_INT8, 1,
       context.device().native());
  const Buffer<unsigned char> bytes{context, widest + 1};
  CHECK_NOTHROW(Texture{bytes.view(0, widest)});
  CHECK(support::contains(MESSAGE(ArgumentError, Texture{bytes}),
                          "the limit is " + std::to_string(widest)));

  const int deepest =
      context.device().attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE);
  CHECK_NOTHROW(Texture{Array<float>{context, 2, 2, deepest}});
  CHECK(support::contains(MESSAGE(ArgumentError, Array<float>{context, 2, 2, deepest + 1}),
                          "allows 1 to " + std::to_string(deepest)));
}
