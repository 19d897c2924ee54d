// How fast Image::from_memory reads PTX, its copy included, at one size and at ten times that.

#include <cstdio>
#include <span>
#include <string>

#include <gantry/image/contents.hpp>

#include "timing.hpp"

namespace {

/// The file's declarations over and over, with each kernel renamed.
std::string repeated(std::string_view ptx, std::size_t size) {
  const std::size_t header = ptx.find('\n', ptx.find(".address_size"));
  std::string text{ptx.substr(0, header)};
  for (int copy = 0; text.size() < size; ++copy) {
    std::string_view rest = ptx.substr(header);
    for (std::size_t at = 0; (at = rest.find(".entry ")) != std::string_view::npos;
         rest.remove_prefix(at + 7)) {
      text.append(rest.substr(0, at + 7)).append("c").append(std::to_string(copy)).append("_");
    }
    text += rest;
  }
  return text;
}

void measure(const char* name, const char* path) {
  const auto source = gantry::Image::from_file(path);
  for (const std::size_t size : {10'000'000U, 100'000'000U}) {
    const std::string text = repeated(source.bytes(), size);
    std::size_t kernels = 0;
    std::vector<double> samples(15);
    for (double& sample : samples) {
      sample = seconds([&] { kernels = gantry::Image::from_memory(text).entry().kernels.size(); });
    }
    const double megabytes = static_cast<double>(text.size()) / 1e6;
    std::printf("PTX reader, %-14s %4.0f MB, %6zu kernels: %5.0f MB/s\n", name, megabytes, kernels,
                megabytes / median(samples));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  for (const char* path : std::span{argv + 1, argv + argc}) measure(path, path);
  measure("tiny kernels", BENCH_PTX);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
