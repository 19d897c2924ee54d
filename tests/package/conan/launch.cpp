#include <cstdio>

#include <gantry/dry_run/dry_run.hpp>
#include <gantry/gantry.hpp>

int main() try {
  gantry::select_driver("dry-run");
  const auto image = gantry::Image::from_memory(
      ".version 8.0 .target sm_75 .address_size 64 .entry scale(.param .f32 factor) {}");
  const gantry::Module module{gantry::Context::primary(0), image};
  const gantry::Stream stream{module.context()};
  module.kernel<void(float)>("scale")(stream, {.grid = 1, .block = 1}, 0.5);
  stream.synchronize();
  const bool has_arrived = gantry::dry_run::launches().at(0).argument<float>(0) == 0.5F;
  return has_arrived && !gantry::verify<void(double)>(image, "scale").ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
