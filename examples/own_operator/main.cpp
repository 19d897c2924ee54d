// Links a user's operator into a prebuilt kernel. With link-time optimisation it is inlined, and
// runs as if the two had been compiled as one. Without, each use of it is a call.

#include <algorithm>
#include <cstdio>

#include <gantry/gantry.hpp>

namespace {

constexpr const char* users_operator =
    R"(extern "C" __device__ float transform(float value) { return value * 0.5F + 1; })";

using Map = void(const float*, float*, unsigned, int);

struct Build {
  const char* name;
  gantry::Image image;
};

/// The median time of a launch. Throws if the result is wrong.
float milliseconds_of(const gantry::Stream& stream, const gantry::Image& image) {
  constexpr unsigned size = 1U << 22U;
  constexpr int repeats = 1024;
  const auto map = gantry::Module{stream.context(), image}.kernel<Map>("map");
  gantry::Buffer<float> in{stream.context(), size};
  gantry::Buffer<float> out{stream.context(), size};
  in.fill(stream, 100);
  std::vector<float> times(51);
  for (float& time : times) {
    time = gantry::milliseconds_on(
        stream, [&] { map(stream, gantry::cover(size, 256), in, out, size, repeats); });
  }
  // Halving and adding one, over and over, ends at 2.
  if (out.to_vector(stream) != std::vector(size, 2.0F)) throw gantry::Error("a result is wrong");
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main() try {
  const gantry::Stream stream{gantry::Context::primary(0)};
  const auto prebuilt = gantry::Image::from_file(PREBUILT_FILE);
  const auto source = gantry::Source::from_file(KERNEL_FILE);
  const Build builds[] = {
      {"one unit", gantry::compile(source.text + users_operator)},
      {"linked with LTO", gantry::link({prebuilt, gantry::compile(users_operator, {.lto = true})})},
      {"linked without",
       gantry::link({prebuilt, gantry::compile(users_operator, {.relocatable = true})})}};
  const float baseline = milliseconds_of(stream, builds[0].image);
  for (const Build& build : builds) {
    const float time = milliseconds_of(stream, build.image);
    std::printf("%-16s %7.3f ms, %5.2f times one unit's\n", build.name, time, time / baseline);
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
