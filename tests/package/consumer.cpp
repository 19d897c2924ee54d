#include <cstdio>

#include <gantry/dry_run/dry_run.hpp>
#include <gantry/gantry.hpp>

int main() try {
  gantry::select_driver("dry-run");
  const gantry::Module module{
      gantry::Context::primary(),
      gantry::Image::from_memory(
          ".version 8.0 .target sm_75 .address_size 64 .entry k(.param .f32 x) { ret; }")};
  module.kernel<void(float)>("k")(nullptr, {.grid = 1, .block = 1}, 3);
  return gantry::dry_run::launches().at(0).argument<float>(0) == 3 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
