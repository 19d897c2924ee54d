// Green contexts, kernels of libraries and cluster rules, which release 0.2 adds.

#include <gantry/gantry.hpp>
#include <gantry/image/contents.hpp>

#include "expect.hpp"

void use_green_contexts() {
  const gantry::Context whole = gantry::Context::primary(0);
  const gantry::Context first = gantry::Context::green(0, 16);
  const gantry::Context second = gantry::Context::green(0, 8, first.multiprocessors());
  expect(first.multiprocessors() + second.multiprocessors() < whole.multiprocessors());

  const auto image = gantry::Image::from_memory(
      ".version 8.0 .target sm_90 .address_size 64 "
      ".entry bounded() .maxclusterrank 4 {} .entry open() .explicitcluster {}");
  expect(image.entry().kernels[0].max_cluster_blocks == 4U);
  expect(image.entry().kernels[1].needs_cluster);

  const auto kernel = gantry::Module{whole, image}.kernel<void()>("bounded");
  expect(kernel.resident_blocks(first, 128) == 2 * kernel.resident_blocks(second, 128, 0));
  expect(kernel.function().resident_blocks(whole, 128) == kernel.resident_blocks(128));
  caught<gantry::ArgumentError>([&] { return gantry::Function::adopt(whole, CUkernel{}); });
  caught<gantry::ArgumentError>([&] { return gantry::Kernel<void()>::adopt(whole, CUkernel{}); });
  caught<gantry::ArgumentError>([&] { return gantry::Kernel<void()>::adopt(whole, nullptr); });
}
