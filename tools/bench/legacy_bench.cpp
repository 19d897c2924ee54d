// Eight setters and a launch, by the driver's own calls and by <gantry/legacy.h>: the time for each
// kernel until it has finished, as medians of interleaved bursts on a real GPU.

#include <cstdio>
#include <stdexcept>

#include <cuda.h>

#include "timing.hpp"

namespace {

struct Calls {
  decltype(&cuParamSeti) set_integer;
  decltype(&cuParamSetf) set_float;
  CUresult (*set_bytes)(CUfunction, int, void*, unsigned);
  decltype(&cuParamSetSize) set_size;
  decltype(&cuFuncSetBlockShape) set_block;
  decltype(&cuLaunchGridAsync) launch;
};

const Calls drivers{cuParamSeti,    cuParamSetf,         cuParamSetv,
                    cuParamSetSize, cuFuncSetBlockShape, cuLaunchGridAsync};

}  // namespace

#include <gantry/legacy.h>

namespace {

constexpr int bursts = 400;
constexpr int burst_size = 200;

const Calls ours{cuParamSeti,
                 cuParamSetf,
                 [](CUfunction f, int offset, void* value, unsigned size) {
                   return cuParamSetv(f, offset, value, size);
                 },
                 cuParamSetSize,
                 cuFuncSetBlockShape,
                 cuLaunchGridAsync};

void check(CUresult result) {
  if (result != CUDA_SUCCESS) throw std::runtime_error("a driver call failed");
}

double time_burst(const Calls& calls, CUfunction f, CUstream stream, CUdeviceptr cells) {
  CUdeviceptr out = cells + 4;
  long long e = 4;
  double real = 5;
  check(cuMemsetD32(cells, 0, 2));
  check(cuCtxSynchronize());
  const double taken = seconds([&] {
    for (unsigned step = 1; step <= burst_size; ++step) {
      for (const CUresult result :
           {calls.set_bytes(f, 0, &cells, 8), calls.set_bytes(f, 8, &out, 8),
            calls.set_integer(f, 16, step), calls.set_integer(f, 20, 1), calls.set_float(f, 24, 2),
            calls.set_float(f, 28, 3), calls.set_bytes(f, 32, &e, 8),
            calls.set_bytes(f, 40, &real, 8), calls.set_size(f, 48), calls.set_block(f, 32, 1, 1),
            calls.launch(f, 1, 1, stream)}) {
        check(result);
      }
    }
    check(cuStreamSynchronize(stream));
  });
  float sum = 0;
  check(cuMemcpyDtoH(&sum, out, sizeof sum));
  if (sum != burst_size + 15) throw std::runtime_error("a wrong result");
  return taken * 1e9 / burst_size;
}

}  // namespace

int main() try {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction eight = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr cells = 0;
  check(cuInit(0));
  check(cuCtxCreate(&context, 0, 0));
  check(cuModuleLoad(&module, BENCH_PTX));
  check(cuModuleGetFunction(&eight, module, "eight"));
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  check(cuMemAlloc(&cells, 8));
  std::vector<double> theirs(bursts);
  std::vector<double> checked(bursts);
  for (std::size_t i = 0; i < bursts; ++i) {
    theirs[i] = time_burst(drivers, eight, stream, cells);
    checked[i] = time_burst(ours, eight, stream, cells);
  }
  std::printf("Legacy calls: the driver's %.0f ns, <gantry/legacy.h> %.0f ns: %.3f x\n",
              median(theirs), median(checked), median(checked) / median(theirs));
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
