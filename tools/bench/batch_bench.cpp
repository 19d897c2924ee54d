// The time for each kernel until it has finished, in steps of N dependent kernels whose every
// argument is new at every step: medians of interleaved bursts on a real GPU, each checked.

#include <cstdio>
#include <functional>
#include <random>

#include <gantry/gantry.hpp>

#include "kernels.hpp"
#include "support/raw_driver.hpp"
#include "timing.hpp"

namespace {

constexpr int bursts = 41;
constexpr int kernels_in_burst = 2048;

/// The arguments of the nth kernel of a burst. Three cells take turns, so the pointers change too.
struct Arguments : EightArguments {
  Arguments(float* cells, int n) : EightArguments(cells + (n % 3), cells + ((n + 1) % 3), n) {}
};

class Rig {
 public:
  using Step = std::function<void(int first)>;

  void launch_raw(int n) const {
    Arguments arguments{cells_, n};
    support::succeed(
        launch_kernel_(function_, 1, 1, 1, 32, 1, 1, 0, raw_stream_, arguments.pointers, nullptr),
        "cuLaunchKernel");
  }

  template <class Queue>
  void launch(Queue& queue, const gantry::Kernel<Eight>& kernel, const gantry::LaunchConfig& config,
              int n) const {
    const auto cells = gantry::device_ptr(cells_);
    kernel(queue, config, cells + (n % 3), cells + ((n + 1) % 3), n, n, n, n, n, n);
  }

  Step direct(int size) const {
    return [=, this](int first) {
      for (int n = first; n < first + size; ++n) launch_raw(n);
    };
  }

  Step chevrons(int size) const {
    return [=, this](int first) {
      for (int n = first; n < first + size; ++n)
        chain_with_chevrons(raw_stream_, cells_ + (n % 3), cells_ + ((n + 1) % 3), n);
    };
  }

  Step recaptured(int size) const {
    return [=, this, executable = CUgraphExec{}, begin = RAW(cuStreamBeginCapture),
            end = RAW(cuStreamEndCapture), update = RAW(cuGraphExecUpdate),
            destroy = RAW(cuGraphDestroy)](int first) mutable {
      CUgraph graph = nullptr;
      CUgraphExecUpdateResultInfo info{};
      support::succeed(begin(raw_stream_, CU_STREAM_CAPTURE_MODE_RELAXED), "cuStreamBeginCapture");
      for (int n = first; n < first + size; ++n) launch_raw(n);
      support::succeed(end(raw_stream_, &graph), "cuStreamEndCapture");
      if (executable == nullptr) CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
      support::succeed(update(executable, graph, &info), "cuGraphExecUpdate");
      support::succeed(launch_graph_(executable, raw_stream_), "cuGraphLaunch");
      destroy(graph);
    };
  }

  Step by_hand(int size) const {
    const auto node_for = [this](Arguments& arguments) {
      return CUDA_KERNEL_NODE_PARAMS{function_,          1,       1,       1,      32, 1, 1, 0,
                                     arguments.pointers, nullptr, nullptr, nullptr};
    };
    CUgraph graph = nullptr;
    CALL(cuGraphCreate, &graph, 0);
    std::vector<CUgraphNode> nodes(static_cast<std::size_t>(size));
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      Arguments arguments{cells_, 0};
      const auto parameters = node_for(arguments);
      CALL(cuGraphAddKernelNode, &nodes[i], graph, i == 0 ? nullptr : &nodes[i - 1], i == 0 ? 0 : 1,
           &parameters);
    }
    CUgraphExec executable = nullptr;
    CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
    return [=, this, update = RAW(cuGraphExecKernelNodeSetParams)](int n) {
      for (CUgraphNode node : nodes) {
        Arguments arguments{cells_, n++};
        const auto parameters = node_for(arguments);
        support::succeed(update(executable, node, &parameters), "cuGraphExecKernelNodeSetParams");
      }
      support::succeed(launch_graph_(executable, raw_stream_), "cuGraphLaunch");
    };
  }

  Step batched(int size, bool programmatic) const {
    return [=, this, batch = std::make_shared<gantry::Batch>(stream_)](int first) {
      for (int n = first; n < first + size; ++n)
        launch(*batch, chain_[0], {.grid = 1, .block = 32, .programmatic = programmatic}, n);
      batch->submit();
    };
  }

  /// Each binding of a kernel counts as another, so a list of them hardly ever comes twice.
  Step ever_new(int size) const {
    return [=, this, batch = std::make_shared<gantry::Batch>(stream_),
            turn = std::size_t{}](int first) mutable {
      launch(*batch, chain_[++turn % chain_.size()], {.grid = 1, .block = 32}, first);
      for (int n = first + 1; n < first + size; ++n)
        launch(*batch, chain_[0], {.grid = 1, .block = 32}, n);
      batch->submit();
    };
  }

  double time_burst(const Step& step, int size) {
    buffer_.fill(stream_, 0);
    stream_.synchronize();
    const double taken = seconds([&] {
      for (int first = 0; first < kernels_in_burst; first += size) step(first);
      stream_.synchronize();
    });
    int expected = 0;
    for (int n = 0; n < kernels_in_burst; ++n) expected += 6 * n % 8;
    if (buffer_.to_vector(stream_)[kernels_in_burst % 3] != static_cast<float>(expected))
      throw std::runtime_error("a path gave a wrong result");
    return taken * 1e9 / kernels_in_burst;
  }

 private:
  static std::vector<gantry::Kernel<Eight>> bind_often(const gantry::Module& module) {
    std::vector<gantry::Kernel<Eight>> kernels;
    while (kernels.size() < 100) kernels.push_back(module.kernel<Eight>("chain"));
    return kernels;
  }

  gantry::Context context_ = gantry::Context::primary(0);
  gantry::ContextScope scope_{context_};
  gantry::Stream stream_{context_};
  std::vector<gantry::Kernel<Eight>> chain_ =
      bind_often({context_, gantry::Image::from_file(BENCH_OBJECT)});
  gantry::Buffer<float> buffer_{context_, 3};
  float* cells_ = buffer_.ptr().native();
  CUstream raw_stream_ = stream_.native();
  CUfunction function_ = chain_[0].native();
  decltype(&cuLaunchKernel) launch_kernel_ = RAW(cuLaunchKernel);
  decltype(&cuGraphLaunch) launch_graph_ = RAW(cuGraphLaunch);
};

void run() {
  if (gantry::driver_info().dry_run) throw std::runtime_error("this needs a real GPU");
  Rig rig;
  std::printf("%s; ns a kernel, median of %d bursts of %d\n", gantry::Device{0}.name().c_str(),
              bursts, kernels_in_burst);
  std::puts(
      "| Kernels a step | cuLaunchKernel | <<<>>> | Capture again | Node updates by hand | Batch | "
      "Batch, programmatic | Batch, new shapes |");
  std::mt19937 random{1};
  for (int size = 1; size <= 256; size *= 2) {
    const std::vector<Rig::Step> paths{
        rig.direct(size),         rig.chevrons(size),      rig.recaptured(size), rig.by_hand(size),
        rig.batched(size, false), rig.batched(size, true), rig.ever_new(size)};
    std::vector<std::vector<double>> samples(paths.size());
    std::vector<std::size_t> order{0, 1, 2, 3, 4, 5, 6};
    for (int burst = 0; burst < bursts; ++burst) {
      std::ranges::shuffle(order, random);
      for (const std::size_t path : order)
        samples[path].push_back(rig.time_burst(paths[path], size));
    }
    std::printf("| %d |", size);
    for (const std::vector<double>& times : samples) std::printf(" %.0f |", median(times));
    std::puts("");
  }
}

}  // namespace

int main() try { run(); } catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
