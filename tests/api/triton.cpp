// Kernels that Triton compiled, which release 0.2 adds.

#include <gantry/gantry.hpp>
#include <gantry/launch/triton.hpp>

#include "expect.hpp"

void use_triton() {
  const auto context = gantry::Context::primary();
  const gantry::Stream stream{context};
  const gantry::Module module{
      context, gantry::Image::from_memory(".version 8.0 .target sm_80 .address_size 64 .entry "
                                          "k(.param .u32 n, .param .u64 a, .param .u64 b) {}")};
  const gantry::TritonMetadata metadata{.warps = 2,
                                        .cluster = {},
                                        .shared_bytes = 64,
                                        .scratch_bytes = 128,
                                        .unused_pointers = 1,
                                        .cooperative = false,
                                        .programmatic = false,
                                        .divisibility = {16}};
  const gantry::TritonKernel<void(int, void*)> kernel{module, "k", metadata};
  gantry::Buffer<char> scratch{context, kernel.scratch_bytes(3)};
  kernel(stream, 3, 32, scratch);
  expect(scratch.size() == 384 && kernel.function().name() == "k");
}
