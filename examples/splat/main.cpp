// Splats points into a GL buffer that is deleted and made again at another size in every frame,
// paints that into a GL texture, and writes the last picture. GL itself reads the results back.
//
// usage: splat [PICTURE.ppm]
//        GANTRY_CHECK=1 splat --no-edge-test

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>

#include <vector_types.h>

#include <gantry/driver/texture.hpp>
#include <gantry/gantry.hpp>
#include <gantry/gl/gl.hpp>

#include "headless_gl.hpp"

namespace {

constexpr int2 picture_size{800, 600};

using Splat = void(const int2*, int, float*, int, int);
using Paint = void(const float*, int, int, gantry::SurfaceHandle, int2);

/// A spiral, and two corners.
std::vector<int2> points_in(int width, int height, int count) {
  std::vector<int2> points{{0, 0}, {width - 1, height - 1}};
  for (int i = 2; i < count; ++i) {
    const double reach = 0.49 * i / count;
    points.push_back({static_cast<int>(width * (0.5 + (reach * std::cos(i * 0.1)))),
                      static_cast<int>(height * (0.5 + (reach * std::sin(i * 0.1))))});
  }
  return points;
}

std::vector<float> splat_on_cpu(const std::vector<int2>& points, int width, int height) {
  std::vector<float> image(static_cast<std::size_t>(width * height));
  for (const int2 point : points) {
    for (int y = std::max(point.y - 3, 0); y < std::min(point.y + 4, height); ++y) {
      for (int x = std::max(point.x - 3, 0); x < std::min(point.x + 4, width); ++x) {
        const int square = ((x - point.x) * (x - point.x)) + ((y - point.y) * (y - point.y));
        image.begin()[(y * width) + x] += std::exp(static_cast<float>(-square) / 4);
      }
    }
  }
  return image;
}

bool is_near(float a, float b) { return std::abs(a - b) <= 1e-4F * (1 + b); }

void write_picture(const char* path, const std::vector<float4>& picture) {
  std::ofstream file{path, std::ios::binary};
  file << "P6\n" << picture_size.x << ' ' << picture_size.y << "\n255\n";
  for (const float4& texel : picture) {
    for (const float channel : {texel.x, texel.y, texel.z})
      file.put(static_cast<char>(static_cast<int>(std::min(channel, 1.0F) * 255)));
  }
  if (!file.flush()) throw std::runtime_error(std::string("cannot write ") + path);
}

void run(bool tests_edges, const char* path) {
  const auto context = gantry::Context::primary(0);
  const gantry::Stream stream{context};
  headless::start();
  const std::string name = gantry::instantiation("splat", tests_edges);
  const gantry::Module module{
      context, gantry::compile(gantry::Source::from_file(KERNEL_FILE), {.instantiations = {name}})};
  const auto splat = module.kernel<Splat>(name);
  const auto paint = module.kernel<Paint>("paint");

  const unsigned picture_name = headless::make_texture(picture_size.x, picture_size.y);
  gantry::gl::Texture<float4> picture{context, picture_name};
  gantry::Buffer<int2> points{context, 1};
  std::vector<float> image;
  int width = 0;
  int height = 0;

  for (int frame = 0; frame < 1000; ++frame) {
    width = 160 + (frame * 37 % 101);
    height = 120 + (frame * 53 % 83);
    const std::vector<int2> places = points_in(width, height, 2 + frame);
    while (points.size() < places.size()) points = {context, 2 * points.size()};
    points.view(0, places.size()).upload(stream, places);

    image.resize(static_cast<std::size_t>(width) * static_cast<std::size_t>(height));
    const unsigned image_name = headless::make_buffer(image.size() * sizeof(float));
    {
      // The checked mode has guard zones around Gantry's own buffers, and cannot put any around
      // GL's.
      gantry::gl::Buffer<float> registered{context, image_name};
      gantry::Buffer<float> guarded{stream, tests_edges ? 0 : image.size()};
      const auto mapped = registered.map(stream);
      const gantry::View<float> target = tests_edges ? mapped.view() : guarded.view();
      target.fill(stream, 0);
      splat(stream, gantry::cover(places.size(), 128), points, places.size(), target, width,
            height);

      auto texels = picture.map(stream);
      paint(stream, gantry::cover({picture_size.x, picture_size.y}, {32, 8}), target, width, height,
            gantry::Surface{texels}, picture_size);
    }
    headless::read_buffer(image_name, image.data(), image.size() * sizeof(float));
    headless::delete_buffer(image_name);
    if (!std::ranges::equal(image, splat_on_cpu(places, width, height), is_near))
      throw std::runtime_error("frame " + std::to_string(frame) + " is wrong");
  }

  std::vector<float4> texels(std::size_t{picture_size.x} * picture_size.y);
  headless::read_texture(picture_name, texels.data());
  for (int i = 0; const float4& texel : texels) {
    const int x = i % picture_size.x * width / picture_size.x;
    const int y = i++ / picture_size.x * height / picture_size.y;
    if (texel.x != image.begin()[(y * width) + x]) throw std::runtime_error("the picture is wrong");
  }
  write_picture(path, texels);
  std::printf("1000 frames agree with the CPU. Wrote %s.\n", path);
}

}  // namespace

int main(int argc, char** argv) try {
  const bool tests_edges = argc < 2 || argv[1] != std::string_view{"--no-edge-test"};
  run(tests_edges, argc > 1 && tests_edges ? argv[1] : "splat.ppm");
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
