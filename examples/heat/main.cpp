// A solver that is bound by launches: the same loop on a stream, then through a batch.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>

#include "heat.gantry.hpp"

namespace {

constexpr int cells = 257;
constexpr int frames = 1000;
constexpr int steps_in_frame = 16;
constexpr double wave = std::numbers::pi / (cells - 1);

/// It changes at every step, so a graph that was merely replayed would be wrong.
float rate_at(int step) { return 0.25F + (0.2F * std::sin(static_cast<float>(step) / 100)); }

/// `queue` is the stream or a batch on it. Returns the largest difference from the exact solution.
template <class Queue, class EndFrame>
double solve(const char* name, const gantry::Stream& stream, Queue& queue, EndFrame end_frame) {
  const auto gpu = kernels::heat::load(stream.context());
  std::vector<float> rod(cells);
  for (int i = 0; float& value : rod) value = static_cast<float>(std::sin(wave * i++));
  gantry::Buffer<float> now{stream.context(), cells};
  gantry::Buffer<float> next{stream.context(), cells};
  now.upload(stream, rod);

  const float time = gantry::milliseconds_on(stream, [&] {
    for (int step = 0; step < frames * steps_in_frame; ++step) {
      gpu.diffuse(queue, gantry::cover(cells, 128), now, next, cells, rate_at(step));
      std::swap(now, next);
      if ((step + 1) % steps_in_frame == 0) end_frame();
    }
  });

  // A sine keeps its shape, and each step scales it by a known factor.
  double scale = 1;
  for (int step = 0; step < frames * steps_in_frame; ++step)
    scale *= 1 - (2 * rate_at(step) * (1 - std::cos(wave)));
  double error = 0;
  for (int i = 0; const float value : now.to_vector(stream))
    error = std::max(error, std::abs(value - (scale * std::sin(wave * i++))));
  std::printf("%-12s %6.1f ms for %d steps, within %.1e of the exact solution\n", name, time,
              frames * steps_in_frame, error);
  return error;
}

}  // namespace

int main() try {
  const gantry::Stream stream{gantry::Context::primary(0)};
  gantry::Batch batch{stream};
  const double direct = solve("On a stream:", stream, stream, [] {});
  const double batched = solve("In a batch:", stream, batch, [&] { batch.submit(); });
  return direct < 1e-4 && batched == direct ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
