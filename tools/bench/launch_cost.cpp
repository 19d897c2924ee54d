// Makes N launches and some batches on a driver that does nothing, and fails if any allocates.
// host_bench.py counts its instructions.

#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>

#include <gantry/gantry.hpp>

#include "kernels.hpp"

namespace {

long allocations = 0;

/// Not inlined, and with a shape from outside, so that nothing is hoisted out of the caller's loop.
[[gnu::noinline]] void launch_once(const gantry::Kernel<Eight>& eight, const gantry::Stream& stream,
                                   const gantry::Buffer<float>& in, gantry::Buffer<float>& out,
                                   int blocks, int step) {
  eight(stream, {.grid = blocks, .block = 32}, in, out, step, 1, 2, 3, 4, 5);
}

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc{};
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

int main(int argc, char** argv) try {
  const int launches = argc == 2 ? std::stoi(argv[1]) : 1;
  gantry::select_driver(IDLE_DRIVER);
  const auto context = gantry::Context::primary(0);
  const gantry::Stream stream{context};
  const auto eight =
      gantry::Module{context, gantry::Image::from_file(BENCH_PTX)}.kernel<Eight>("eight");
  const gantry::Buffer<float> in{context, 1};
  gantry::Buffer<float> out{context, 4};

  const long in_setup = std::exchange(allocations, 0);
  for (int step = 0; step < launches; ++step) launch_once(eight, stream, in, out, argc, step);

  // A batch allocates until it has its graph.
  long in_steady_state = allocations;
  for (const bool concurrent : {false, true}) {
    gantry::Batch batch{stream, {.concurrent = concurrent}};
    for (int step = -4; step < 50; ++step) {
      if (step == 0) allocations = 0;
      for (int i = 0; i < 8; ++i) {
        eight(batch, {.grid = 1 + (step & 1), .block = 32}, in,
              out.view(static_cast<std::size_t>(i % 4), 1), step, i, 2, 3, 4, 5);
      }
      batch.submit();
    }
    in_steady_state += allocations;
  }
  std::printf("%ld allocations in %d launches and 100 batches, %ld before\n", in_steady_state,
              launches, in_setup);
  return in_steady_state == 0 && in_setup > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
