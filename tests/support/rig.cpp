#include "support/rig.hpp"

#include <algorithm>
#include <cstdlib>

#include <gantry/dry_run/dry_run.hpp>

namespace support {
namespace {

void install_stand_ins() {
  using gantry::dry_run::Launch;
  using gantry::dry_run::on_launch;
  on_launch("echo", [](const Launch& launch) {
    auto out = launch.variable<std::byte>("seen").begin();
    for (const auto& argument : launch.arguments) out = std::ranges::copy(argument.bytes, out).out;
  });
  on_launch("store", [](const Launch& launch) {
    if (launch.argument<std::uintptr_t>(0) < 4096) throw std::runtime_error("illegal address");
    *launch.argument<int*>(0) = launch.argument<int>(1);
  });
  on_launch("slow_store",
            [](const Launch& launch) { *launch.argument<int*>(0) = launch.argument<int>(1); });
  on_launch("hold", [](const Launch& launch) {
    int* flags = launch.argument<int*>(0);
    flags[1] = flags[0] == 0 ? 1 : 0;
  });
  on_launch("load",
            [](const Launch& launch) { *launch.argument<int*>(0) = *launch.argument<int*>(1); });
  on_launch("read_weights", [](const Launch& launch) {
    std::ranges::copy(launch.variable<float>("weights"), launch.argument<float*>(0));
  });
  for (const char* kernel :
       {"measure", "measure_required", "measure_bounded", "measure_with_tile"}) {
    on_launch(kernel, [](const Launch& launch) {
      const unsigned shape[] = {launch.grid.x,
                                launch.grid.y,
                                launch.grid.z,
                                launch.block.x,
                                launch.block.y,
                                launch.block.z,
                                static_cast<unsigned>(launch.shared_bytes)};
      std::ranges::copy(shape, launch.argument<unsigned*>(0));
    });
  }
}

}  // namespace

gantry::Context start_driver() {
  try {
    if (gantry::driver_info().dry_run) install_stand_ins();
  } catch (const gantry::DriverError& error) {
    if (std::getenv("GANTRY_TEST_NEEDS_GPU") != nullptr) throw;
    SKIP("no CUDA driver, or no device: " << without_caller(error));
  }
  return gantry::Context::primary(0);
}

std::vector<unsigned char> Rig::seen(std::size_t size) const {
  return module.global<unsigned char[]>("seen").view().view(0, size).to_vector(stream);
}

CUcontext current_context() {
  CUcontext context = nullptr;
  CALL(cuCtxGetCurrent, &context);
  return context;
}

Gate::Gate(const Rig& rig, const gantry::Stream& stream) : stream_(stream), flags_(rig.context, 2) {
  std::ranges::fill(flags_.host(), 0);
  rig.module.kernel<void(int*)>("hold")(stream, one_thread, flags_);
}

bool Gate::open() {
  static_cast<volatile int&>(flags_.host()[0]) = 1;
  stream_.synchronize();
  return flags_.host()[1] == 0;
}

RawStream::RawStream(const gantry::Context& context, unsigned flags) {
  const gantry::ContextScope scope{context};
  CALL(cuStreamCreate, &native, flags);
}

RawStream::~RawStream() { RAW(cuStreamDestroy)(native); }  // NOLINT(bugprone-exception-escape)

Capture::Capture(const gantry::Stream& stream)
    : scope_(stream.context()), stream_(stream.native()) {
  CALL(cuStreamBeginCapture, stream_, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

Capture::~Capture() {  // NOLINT(bugprone-exception-escape)
  if (executable_ != nullptr) RAW(cuGraphExecDestroy)(executable_);
}

void Capture::end() {
  CUgraph graph = nullptr;
  CALL(cuStreamEndCapture, stream_, &graph);
  CALL(cuGraphInstantiateWithFlags, &executable_, graph, 0);
  CALL(cuGraphDestroy, graph);
}

void Capture::replay() const { CALL(cuGraphLaunch, executable_, stream_); }

}  // namespace support
