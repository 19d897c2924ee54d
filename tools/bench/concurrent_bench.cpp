// Independent chains of kernels, and uploads of constants between kernels, on a real GPU. Every
// burst is checked.

#include <array>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <random>

#include <gantry/gantry.hpp>

#include "kernels.hpp"
#include "support/raw_driver.hpp"
#include "timing.hpp"

namespace {

constexpr int bursts = 41;
constexpr int step_size = 32;
constexpr int kernels_in_burst = 2048;
constexpr std::size_t elements = 32768;
constexpr unsigned block = 256;

using Step = std::function<void(int first)>;

struct Path {
  const char* name;
  Step step;
  std::vector<double> samples = {};
  std::vector<double> host_samples = {};  ///< until the last call has returned
};

/// Prints the time for each kernel, and its ratio to that of the first path.
void compare(const char* title, std::vector<Path> paths, const gantry::Stream& stream,
             const std::function<void()>& reset, const std::function<bool()>& is_right) {
  std::vector<Path*> order;
  order.reserve(paths.size());
  for (Path& path : paths) order.push_back(&path);
  std::mt19937 random{1};
  for (int burst = 0; burst < bursts; ++burst) {
    std::ranges::shuffle(order, random);
    for (Path* path : order) {
      reset();
      stream.synchronize();
      path->samples.push_back(seconds([&] {
        path->host_samples.push_back(seconds([&] {
          for (int first = 0; first < kernels_in_burst; first += step_size) path->step(first);
        }));
        stream.synchronize();
      }));
      if (!is_right()) throw std::runtime_error(std::string(path->name) + " gave a wrong result");
    }
  }
  std::printf("%s\n", title);
  for (const Path& path : paths) {
    const double ratio = median_ratio(path.samples, paths[0].samples);
    std::printf("  %-44s %6.0f ns (host %5.0f)  %.3f x the time, %.2f x the rate\n", path.name,
                median(path.samples) * 1e9 / kernels_in_burst,
                median(path.host_samples) * 1e9 / kernels_in_burst, ratio, 1 / ratio);
  }
}

/// Which of a kernel's arguments differ from one step to the next.
enum class Changing : std::uint8_t { all, pointers };

/// Kernel n belongs to chain n % count, whose three arrays take turns.
class Chains {
 public:
  Chains(const gantry::Stream& stream, const gantry::Module& module, int count, Changing changing)
      : stream_(stream), wide_(module.kernel<Eight>("wide")), count_(count), changing_(changing) {
    for (int i = 0; i < 3 * count; ++i) arrays_.emplace_back(stream.context(), elements);
  }

  void run(const char* title) {
    compare(
        title,
        {{"cuLaunchKernel", direct()},
         {"A stream for each chain, with events", on_streams()},
         {"A graph of that shape, by hand", by_hand()},
         {"Batch", batched(false)},
         {"Batch, concurrent", batched(true)}},
        stream_,
        [&] {
          for (gantry::Buffer<float>& array : arrays_) array.fill(stream_, 0);
        },
        [&] { return is_right(); });
  }

 private:
  struct Arguments : EightArguments {
    Arguments(Chains& chains, int n)
        : EightArguments(chains.array(n, 0).ptr().native(), chains.array(n, 1).ptr().native(),
                         chains.scalar(n)) {}
  };

  [[nodiscard]] int scalar(int n) const { return changing_ == Changing::all ? n : n % step_size; }

  gantry::Buffer<float>& array(int n, int turn) {
    const int index = (3 * (n % count_)) + (((n / count_) + turn) % 3);
    return arrays_[static_cast<std::size_t>(index)];
  }

  bool is_right() {
    for (int chain = 0; chain < count_; ++chain) {
      int expected = 0;
      for (int n = chain; n < kernels_in_burst; n += count_) expected += 6 * scalar(n) % 8;
      if (array(kernels_in_burst + chain, 0).to_vector(stream_) !=
          std::vector(elements, static_cast<float>(expected)))
        return false;
    }
    return true;
  }

  void launch_raw(CUstream stream, int n) {
    Arguments arguments{*this, n};
    support::succeed(launch_kernel_(wide_.native(), elements / block, 1, 1, block, 1, 1, 0, stream,
                                    arguments.pointers, nullptr),
                     "cuLaunchKernel");
  }

  Step direct() {
    return [this](int first) {
      for (int n = first; n < first + step_size; ++n) launch_raw(stream_.native(), n);
    };
  }

  Step on_streams() {
    auto streams = std::make_shared<std::vector<gantry::Stream>>();
    for (int i = 0; i < count_; ++i) streams->emplace_back(stream_.context());
    auto event = std::make_shared<gantry::Event>(stream_.context(), gantry::EventOptions{false});
    return [=, this](int first) {
      event->record(stream_);
      for (const gantry::Stream& own : *streams) own.wait(*event);
      for (int n = first; n < first + step_size; ++n)
        launch_raw((*streams)[static_cast<std::size_t>(n % count_)].native(), n);
      for (const gantry::Stream& own : *streams) {
        event->record(own);
        stream_.wait(*event);
      }
    };
  }

  Step by_hand() {
    const auto node_for = [this](Arguments& arguments) {
      return CUDA_KERNEL_NODE_PARAMS{
          wide_.native(),     elements / block, 1,       1,      block, 1, 1, 0,
          arguments.pointers, nullptr,          nullptr, nullptr};
    };
    CUgraph graph = nullptr;
    CALL(cuGraphCreate, &graph, 0);
    std::vector<CUgraphNode> nodes(step_size);
    const auto width = static_cast<std::size_t>(count_);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      Arguments arguments{*this, 0};
      const auto parameters = node_for(arguments);
      CALL(cuGraphAddKernelNode, &nodes[i], graph, i < width ? nullptr : &nodes[i - width],
           i < width ? 0 : 1, &parameters);
    }
    CUgraphExec executable = nullptr;
    CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
    return [=, this, update = RAW(cuGraphExecKernelNodeSetParams),
            launch = RAW(cuGraphLaunch)](int n) {
      for (CUgraphNode node : nodes) {
        Arguments arguments{*this, n++};
        const auto parameters = node_for(arguments);
        support::succeed(update(executable, node, &parameters), "cuGraphExecKernelNodeSetParams");
      }
      support::succeed(launch(executable, stream_.native()), "cuGraphLaunch");
    };
  }

  Step batched(bool concurrent) {
    auto batch = std::make_shared<gantry::Batch>(stream_, gantry::BatchOptions{concurrent});
    return [=, this](int first) {
      for (int n = first; n < first + step_size; ++n) {
        const int s = scalar(n);
        wide_(*batch, gantry::cover(elements, block), array(n, 0), array(n, 1), s, s, s, s, s, s);
      }
      batch->submit();
    };
  }

  const gantry::Stream& stream_;
  gantry::Kernel<Eight> wide_;
  int count_;
  Changing changing_;
  std::vector<gantry::Buffer<float>> arrays_;
  decltype(&cuLaunchKernel) launch_kernel_ = RAW(cuLaunchKernel);
};

void compare_uploads(const gantry::Context& context, const gantry::Module& module) {
  // The baseline's copy is ordered only with a blocking stream.
  const gantry::Stream stream{context, {.blocking = true}};
  const auto add_tap = module.kernel<void(float*)>("add_tap");
  const auto taps = module.constant<float[15]>("taps");
  gantry::Buffer<float> sum{context, 1};
  std::array<float, 15> weights{};
  const auto each = [&](const auto& pair) {
    return [&weights, pair](int first) {
      for (int n = first; n < first + step_size; ++n) {
        weights.fill(static_cast<float>(n));
        pair();
      }
    };
  };
  const auto raw = [&, get_global = RAW(cuModuleGetGlobal), copy = RAW(cuMemcpyHtoD),
                    launch = RAW(cuLaunchKernel), native = module.native()] {
    CUdeviceptr address = 0;
    CUdeviceptr out = sum.ptr().address();
    void* arguments[] = {&out};
    support::succeed(get_global(&address, nullptr, native, "taps"), "cuModuleGetGlobal");
    support::succeed(copy(address, weights.data(), sizeof weights), "cuMemcpyHtoD");
    support::succeed(
        launch(add_tap.native(), 1, 1, 1, 32, 1, 1, 0, stream.native(), arguments, nullptr),
        "cuLaunchKernel");
  };
  const auto on = [&](gantry::QueueRef queue) {
    return each([&, queue] {
      taps.upload(queue, weights);
      add_tap(queue, {.block = 32}, sum);
    });
  };
  gantry::Batch batch{stream};
  compare(
      "A constant upload of 60 bytes and a launch",
      {{"cuModuleGetGlobal, cuMemcpyHtoD and a launch", each(raw)},
       {"On a stream", on(stream)},
       {"In a batch",
        [&, record = on(batch)](int first) {
          record(first);
          batch.submit();
        }}},
      stream, [&] { sum.fill(stream, 0); },
      [&] { return sum.to_vector(stream)[0] == kernels_in_burst * (kernels_in_burst - 1) / 2.0F; });
}

/// The host's time for a call, in a concurrent batch whose addresses never repeat.
void time_large_batches(const gantry::Stream& stream, const gantry::Module& module) {
  const auto eight = module.kernel<Eight>("eight");
  gantry::Buffer<float> cells{stream.context(), 100000};
  for (const std::size_t calls : {128U, 1024U, 8192U}) {
    gantry::Batch batch{stream, {.concurrent = true}};
    std::vector<double> samples;
    for (std::size_t first = 0; first < 25; ++first) {
      samples.push_back(seconds([&] {
        for (std::size_t i = 0; i < calls; ++i) {
          eight(batch, {.block = 32}, cells.view(first, calls), cells.view(50000 + first + i, 1), 0,
                0, 0, 0, 0, 0);
        }
        batch.submit();
      }));
      stream.synchronize();
    }
    std::printf("  %5zu calls, all at new addresses: %.0f ns a call on the host\n", calls,
                median(samples) * 1e9 / static_cast<double>(calls));
  }
}

void run() {
  if (gantry::driver_info().dry_run) throw std::runtime_error("this needs a real GPU");
  const auto context = gantry::Context::primary(0);
  const gantry::ContextScope scope{context};
  const gantry::Stream stream{context};
  const gantry::Module module{context, gantry::Image::from_file(BENCH_PTX)};
  std::printf("%s; median of %d bursts of %d kernels, %d to a step\n",
              context.device().name().c_str(), bursts, kernels_in_burst, step_size);
  Chains{stream, module, 4, Changing::all}.run("Four chains, every argument new");
  Chains{stream, module, 4, Changing::pointers}.run("Four chains, only the two pointers new");
  Chains{stream, module, 1, Changing::all}.run("One chain, every argument new");
  compare_uploads(context, module);
  time_large_batches(stream, module);
}

}  // namespace

int main() try { run(); } catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
