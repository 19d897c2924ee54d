// Blurs the rows of an image's four channels again and again. The channels do not depend on each
// other, and a concurrent batch sees that from the views that each launch is given.

#include <algorithm>
#include <chrono>
#include <cstdio>

#include <gantry/gantry.hpp>

namespace {

constexpr std::size_t width = 256;
constexpr std::size_t plane = width * 128;
constexpr std::size_t channels = 4;
constexpr int passes = 8;
constexpr int frames = 200;

constexpr const char* source = R"(
__global__ void blur_row(const unsigned* in, unsigned* out) {
  const unsigned x = threadIdx.x, i = blockIdx.x * blockDim.x + x;
  out[i] = (in[x > 0 ? i - 1 : i] + 2 * in[i] + in[x + 1 < blockDim.x ? i + 1 : i]) / 4;
})";

std::vector<unsigned> blurred_on_host(std::vector<unsigned> image) {
  for (int pass = 0; pass < passes * frames; ++pass) {
    const std::vector<unsigned> in = image;
    for (std::size_t i = 0; i < in.size(); ++i) {
      const std::size_t x = i % width;
      image[i] = (in[x > 0 ? i - 1 : i] + (2 * in[i]) + in[x + 1 < width ? i + 1 : i]) / 4;
    }
  }
  return image;
}

}  // namespace

int main() try {
  const auto context = gantry::Context::primary(0);
  const gantry::Stream stream{context};
  const auto blur_row =
      gantry::compile_kernel<void(const unsigned*, unsigned*)>(context, source, "blur_row");
  std::vector<unsigned> image(channels * plane);
  std::ranges::generate(image, [state = 1U]() mutable { return (state *= 2654435761U) >> 8U; });
  const std::vector<unsigned> expected = blurred_on_host(image);

  gantry::Buffer<unsigned> front{context, image.size()};
  gantry::Buffer<unsigned> back{context, image.size()};
  for (const bool concurrent : {false, true}) {
    gantry::Batch batch{stream, {.concurrent = concurrent}};
    front.upload(stream, image);
    const auto start = std::chrono::steady_clock::now();
    for (int frame = 0; frame < frames; ++frame) {
      for (int pass = 0; pass < passes; ++pass) {
        for (std::size_t first = 0; first < image.size(); first += plane)
          blur_row(batch, gantry::cover(plane, width), front.view(first, plane),
                   back.view(first, plane));
        std::swap(front, back);
      }
      batch.submit();
    }
    stream.synchronize();
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    const bool is_right = front.to_vector(stream) == expected;
    std::printf("%-10s %5.1f us a frame, %s\n", concurrent ? "concurrent" : "serial",
                time.count() / frames, is_right ? "right" : "WRONG");
    if (!is_right) return 1;
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
