// small_bare.cpp, with Gantry.

#include <cstdio>
#include <vector>

#include <gantry/gantry.hpp>

struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};

int main() try {
  const auto context = gantry::Context::primary(0);
  const gantry::Stream stream{context};
  const gantry::Module module{context, gantry::Image::from_file("row_filter.ptx")};
  const auto filter = module.kernel<void(const float*, float*, Volume, int)>("row_filter");

  const std::vector<float> samples(256, 1);
  gantry::Buffer<float> in{context, samples.size()};
  gantry::Buffer<float> out{context, samples.size()};
  in.upload(stream, samples);
  filter(stream, {.grid = 1, .block = {32, 8}}, in, out, Volume{32, 8, 1, 32, 256}, 1);
  std::printf("%f\n", out.to_vector(stream)[0]);
} catch (const gantry::Error& error) {
  std::puts(error.what());
  return 1;
}
