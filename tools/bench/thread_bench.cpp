// Threads that each upload and launch on a stream of their own, on a real GPU.

#include <array>
#include <barrier>
#include <cstdio>
#include <functional>
#include <thread>

#include <gantry/gantry.hpp>

#include "kernels.hpp"
#include "support/raw_driver.hpp"
#include "timing.hpp"

namespace {

constexpr int rounds = 21;
constexpr int steps = 4000;

struct Worker {
  explicit Worker(const gantry::Context& context)
      : stream(context), in(context, 16), out(context, 1) {}

  gantry::Stream stream;
  gantry::Buffer<float> in;
  gantry::Buffer<float> out;
};

using Step = std::function<void(Worker&, int)>;

/// Steps a second, over all workers.
double rate(const gantry::Context& context, std::span<Worker> workers, const Step& step) {
  std::barrier together{static_cast<std::ptrdiff_t>(workers.size()) + 1};
  std::vector<std::jthread> threads;
  for (Worker& worker : workers) {
    threads.emplace_back([&] {
      const gantry::ContextScope scope{context};
      together.arrive_and_wait();
      for (int i = 1; i <= steps; ++i) step(worker, i);
      worker.stream.synchronize();
      together.arrive_and_wait();
    });
  }
  together.arrive_and_wait();
  const double time = seconds([&] { together.arrive_and_wait(); });
  return static_cast<double>(workers.size()) * steps / time;
}

void compare(const char* title, const std::function<double()>& baseline,
             const std::function<double()>& ours) {
  std::vector<double> theirs;
  std::vector<double> mine;
  for (int round = 0; round < rounds; ++round) {
    if (round % 2 == 0) theirs.push_back(baseline());
    mine.push_back(ours());
    if (round % 2 != 0) theirs.push_back(baseline());
  }
  std::printf("  %-52s %7.0f a second against %7.0f: %.3f\n", title, median(mine), median(theirs),
              median_ratio(mine, theirs));
}

void run() {
  if (gantry::driver_info().dry_run) throw std::runtime_error("this needs a real GPU");
  const auto context = gantry::Context::primary(0);
  const auto eight =
      gantry::Module{context, gantry::Image::from_file(BENCH_PTX)}.kernel<Eight>("eight");
  std::vector<Worker> workers;
  workers.reserve(8);
  for (int i = 0; i < 8; ++i) workers.emplace_back(context);

  const auto copy = RAW(cuMemcpyHtoDAsync);
  const auto launch_kernel = RAW(cuLaunchKernel);
  const Step raw = [&](Worker& worker, int step) {
    const std::array<float, 16> values{static_cast<float>(step)};
    std::uint64_t in = worker.in.ptr().address();
    std::uint64_t out = worker.out.ptr().address();
    std::uint64_t zero = 0;
    void* arguments[] = {&in, &out, &step, &zero, &zero, &zero, &zero, &zero};
    support::succeed(copy(in, values.data(), sizeof values, worker.stream.native()), "the copy");
    support::succeed(launch_kernel(eight.native(), 1, 1, 1, 32, 1, 1, 0, worker.stream.native(),
                                   arguments, nullptr),
                     "the launch");
  };
  const Step launch = [&](Worker& worker, int step) {
    eight(worker.stream, {.grid = 1, .block = 32}, worker.in, worker.out, step, 0, 0, 0, 0, 0);
  };
  const Step ours = [&](Worker& worker, int step) {
    worker.in.upload(worker.stream, std::array<float, 16>{static_cast<float>(step)});
    launch(worker, step);
  };
  const auto checked_rate = [&](std::span<Worker> some, const Step& step) {
    for (Worker& worker : some) worker.in.fill(worker.stream, 0);
    const double result = rate(context, some, step);
    for (const Worker& worker : some) {
      if (worker.out.to_vector(worker.stream)[0] != 2 * steps)
        throw std::runtime_error("a thread gave a wrong result");
    }
    return result;
  };

  std::printf("%s; median of %d rounds of %d steps a thread\n", context.device().name().c_str(),
              rounds, steps);
  const std::span one = std::span{workers}.first(1);
  compare(
      "1 thread uploads and launches, against the driver", [&] { return checked_rate(one, raw); },
      [&] { return checked_rate(one, ours); });
  compare(
      "8 threads, against the driver", [&] { return checked_rate(workers, raw); },
      [&] { return checked_rate(workers, ours); });
  gantry::Batch batch{workers.back().stream};
  compare(
      "launches beside a pending batch, against none", [&] { return rate(context, one, launch); },
      [&] {
        workers.back().in.fill(batch, 0);
        const double result = rate(context, one, launch);
        batch.discard();
        return result;
      });
}

}  // namespace

int main() try { run(); } catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
