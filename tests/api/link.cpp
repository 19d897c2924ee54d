// nvcc, fatbins, linking and exported caches, which release 0.2 adds.

#include <gantry/gantry.hpp>

#include "expect.hpp"

void use_linking() {
  const gantry::Source caller{
      "__device__ int helper(); __global__ void k(int* p) { *p = helper(); }", "caller.cu"};
  const gantry::Source callee{"__device__ int helper() { return 1; }", "callee.cu"};
  const gantry::Image first = gantry::compile(
      caller,
      {.compiler = gantry::Compiler::nvrtc,
       .outputs = {gantry::Output{.arch = {80}}, {.arch = {90}, .format = gantry::Format::ptx}},
       .relocatable = true,
       .lto = false,
       .cache_paths = {"exported"}});
  const gantry::Image second =
      gantry::compile(callee, {.arch = {80}, .compiler = gantry::Compiler::nvcc, .lto = true});
  expect(first.entry_count() == 2);

  const gantry::LinkOptions options{
      .arch = {80}, .flags = {"-maxrregcount=64"}, .cache = false, .cache_paths = {}};
  expect(gantry::verify<void(int*)>(gantry::link({first, second}, options), "k").ok());
  const gantry::CompileError& error =
      caught<gantry::LinkError>([&] { return gantry::link({first}, options); });
  expect(!error.log().empty());
}
