#include <array>

#include "kernels/types.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;
using support::Rig;
using Floats = std::vector<float>;

namespace {

/// A message, with "kernels.ptx:N" as "kernels.ptx": the line is the compiler's choice.
std::string without_line(std::string message) {
  const std::size_t colon = message.find(".ptx:") + 4;
  return message.erase(colon, message.find(' ', colon) - colon);
}

}  // namespace

TEST_CASE_METHOD(Rig, "Mistake 26: an upload of the wrong size is refused, and writes nothing") {
  const auto weights = module.constant<float[4]>("weights");
  weights.upload(stream, {1, 2, 3, 4});
  CHECK(MESSAGE(ArgumentError, weights.upload(stream, Floats(5))) ==
        "weights holds 4 elements (16 bytes), but the source has 5 (20 bytes); nothing was copied");
  CHECK(MESSAGE(ArgumentError, weights.upload(stream, {9, 9, 9})) ==
        "weights holds 4 elements (16 bytes), but the source has 3 (12 bytes); nothing was copied");
  CHECK(MESSAGE(ArgumentError, weights.upload_at(stream, 3, {9, 9})) ==
        "weights holds 4 elements, so it has no 2 from index 3");
  CHECK(weights.to_vector(stream) == Floats{1, 2, 3, 4});
}

TEST_CASE_METHOD(Rig, "A variable that is not what the host declares is refused") {
  CHECK(without_line(MESSAGE(SignatureError, module.constant<float[5]>("weights"))) ==
        "weights in kernels.ptx is 20 bytes on the host (float[5]) and 16 on the device");
  CHECK(without_line(MESSAGE(SignatureError, module.constant<double[]>("ns::table"))) ==
        "ns::table in kernels.ptx is 12 bytes on the device, which is no whole number of double");
  CHECK(without_line(MESSAGE(SignatureError, module.constant<int>("gain"))) ==
        "gain in kernels.ptx is an integer on the host and a floating value (.f32) on the device");
  CHECK(without_line(MESSAGE(SignatureError, module.global<float>("gain"))) ==
        "gain in kernels.ptx is a __constant__ variable; use Module::constant");
  CHECK(without_line(MESSAGE(SignatureError, module.constant<int>("counter"))) ==
        "counter in kernels.ptx is a __device__ variable; use Module::global");
  CHECK(MESSAGE(SignatureError, module.constant<int[3]>("table"))
            .starts_with("table: no such variable in kernels.ptx\n  the nearest of its 8 "
                         "variables:\n    ns::table\n"));
}

TEST_CASE_METHOD(Rig,
                 "Mistake 28: variables are found by their source names, with their first values") {
  for (const char* file : {"kernels.ptx", "kernels.fatbin"}) {
    const Module loaded{context, support::built(file)};
    const auto table = loaded.constant<int[]>("ns::table");
    table.upload(stream, {4, 5, 6});
    CHECK(table.size() == 3);
    CHECK(table.to_vector(stream) == std::vector{4, 5, 6});
    CHECK(loaded.constant<float>("gain").download(stream) == 1.5F);
    CHECK(loaded.global<int>("counter").download(stream) == 42);
    CHECK(loaded.global<short[4]>("primes").to_vector(stream) == std::vector<short>{2, 3, -5, 7});
  }
}

TEST_CASE_METHOD(Rig, "A variable is written whole or in part") {
  const auto matrix = module.constant<float[2][3]>("matrix");
  const float rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
  matrix.upload(stream, rows);
  matrix.upload_at(stream, 2, std::array{30.0F, 40.0F});
  CHECK(matrix.to_vector(stream) == Floats{1, 2, 30, 40, 5, 6});

  const auto settings = module.constant<Settings>("settings");
  settings.upload(stream, {.count = 1, .gain = 2, .offset = 3});
  settings.upload_at(stream, &Settings::gain, 8);
  const Settings now = settings.download(stream);
  CHECK(std::tie(now.count, now.gain, now.offset) == std::tuple{1, 8.0F, 3.0});

  const auto counter = module.global<int>("counter");
  counter.upload(stream, std::size_t{7});
  CHECK(MESSAGE(ArgumentError, counter.upload(stream, 1LL << 40)) ==
        "counter: the value is 1099511627776, which does not fit in int");
  CHECK(counter.download(stream) == 7);
  module.kernel<void(int*, int)>("store")(stream, one_thread, counter, 8);
  CHECK(counter.download(stream) == 8);
}

TEST_CASE_METHOD(
    Rig, "Mistake 27: each launch sees its own upload, and so does a graph captured before") {
  constexpr std::size_t rounds = 10000;
  const auto weights = module.constant<float[4]>("weights");
  const auto read = module.kernel<void(float*)>("read_weights");
  Buffer<float> out{context, 4 * (rounds + 1)};
  // Pinned, so that the driver would read it late if it were handed over as it is.
  PinnedBuffer<float> source{context, 4};
  Floats expected;
  const auto round = [&](std::size_t index) {
    for (float& value : source.host())
      expected.push_back(value = static_cast<float>(expected.size() + 1));
    weights.upload(stream, source.host());
    std::ranges::fill(source.host(), -1.0F);
    read(stream, one_thread, out.view(4 * index, 4));
  };

  support::Capture capture{stream};
  round(0);
  capture.end();
  for (std::size_t index = 1; index <= rounds; ++index) round(index);
  for (int replay = 0; replay < 2; ++replay) {
    out.view(0, 4).fill(stream, 0);
    weights.upload(stream, {0, 0, 0, 0});
    capture.replay();
    CHECK(out.to_vector(stream) == expected);
  }
}

TEST_CASE_METHOD(
    Rig, "Mistake 29: two streams share a module's constant, and a module each keeps them apart") {
  const Stream second{context};
  const auto seen_by_first = [&](const Module& of_second) {
    Buffer<float> out{context, 4};
    module.constant<float[4]>("weights").upload(stream, {1, 1, 1, 1});
    stream.synchronize();
    of_second.constant<float[4]>("weights").upload(second, {2, 2, 2, 2});
    second.synchronize();
    module.kernel<void(float*)>("read_weights")(stream, one_thread, out);
    return out.to_vector(stream);
  };
  CHECK(seen_by_first(module) == Floats(4, 2));
  CHECK(seen_by_first(Module{context, module.image()}) == Floats(4, 1));
}

TEST_CASE_METHOD(Rig, "A field is written by the rules for arguments") {
  struct Fields {
    short count;
    float taps[2];
    const float* data;
  };
  const auto fields =
      Module{context, support::ptx(".const .align 8 .b8 c[24];")}.constant<Fields>("c");
  const Buffer<float> data{context, 1};
  fields.upload_at(stream, &Fields::count, 7L);
  fields.upload_at(stream, &Fields::taps, Floats{1, 2});
  fields.upload_at(stream, &Fields::data, data);
  CHECK(MESSAGE(ArgumentError, fields.upload_at(stream, &Fields::count, 70000)) ==
        "c: the value is 70000, which does not fit in short");
  CHECK(
      MESSAGE(ArgumentError, fields.upload_at(stream, &Fields::taps, Floats(3))) ==
      "the field holds 2 elements (8 bytes), but the source has 3 (12 bytes); nothing was copied");
  const Fields now = fields.download(stream);
  CHECK(std::tie(now.count, now.taps[0], now.taps[1]) == std::tuple{short{7}, 1.0F, 2.0F});
  CHECK(now.data == data.ptr().native());
}

TEST_CASE_METHOD(Rig, "A static variable of relocatable code goes by its own name") {
  const Image image = support::ptx(".global .u32 __nv_static_18__d06b8fc5_4_b_cu_k_total = 5;");
  CHECK(Module{context, image}.global<int>("total").download(stream) == 5);
}

TEST_CASE_METHOD(Rig, "A constant is copied from device memory") {
  const auto weights = module.constant<float[4]>("weights");
  Buffer<float> computed{context, 4};
  computed.upload(stream, {1, 2, 3, 4});
  weights.copy_from(stream, computed);
  CHECK(weights.to_vector(stream) == std::vector<float>{1, 2, 3, 4});
  CHECK_THROWS_AS(weights.copy_from(stream, computed.view(0, 3)), ArgumentError);
}
