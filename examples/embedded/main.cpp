// gantry_add_kernels builds particles.cu into this program, and writes the header with its types.

#include <algorithm>
#include <cstdio>

#include "particles.gantry.hpp"

using kernels::particles::Particle;

int main() try {
  const auto context = gantry::Context::primary(0);
  const gantry::Stream stream{context};
  const auto gpu = kernels::particles::load(context);

  gantry::Buffer<Particle> particles{context, 1000};
  particles.fill(stream, {.position = {0, 100}, .velocity = {3, 0}});
  gpu.gravity.upload(stream, {0, -8});
  for (int step = 0; step < 4; ++step) {
    gpu.advance(stream, {.grid = 4, .block = 256}, particles, particles.size(), 0.5);
  }

  // It falls at 4, 8, 12 and 16 for half a second each.
  const bool right = std::ranges::all_of(particles.to_vector(stream), [](const Particle& particle) {
    return particle.position.x == 6 && particle.position.y == 80;
  });
  std::puts(right ? "Every particle is at (6, 80)." : "Some particle is not at (6, 80).");
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
