// The smallest useful program on bare cuda.h. small_gantry.cpp is the same program.

#include <cstdio>
#include <vector>

#include <cuda.h>

struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};

#define CHECK(call) \
  if (const CUresult result = (call)) return std::printf("%s: %d\n", #call, result), 1

int main() {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUmodule module = nullptr;
  CUfunction filter = nullptr;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxPushCurrent(context));
  CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
  CHECK(cuModuleLoad(&module, "row_filter.ptx"));
  CHECK(cuModuleGetFunction(&filter, module, "row_filter"));

  std::vector<float> samples(256, 1);
  const size_t bytes = samples.size() * sizeof(float);
  CUdeviceptr in = 0;
  CUdeviceptr out = 0;
  CHECK(cuMemAlloc(&in, bytes));
  CHECK(cuMemAlloc(&out, bytes));
  CHECK(cuMemcpyHtoD(in, samples.data(), bytes));
  Volume volume{32, 8, 1, 32, 256};
  int radius = 1;
  void* arguments[] = {&in, &out, &volume, &radius};
  CHECK(cuLaunchKernel(filter, 1, 1, 1, 32, 8, 1, 0, stream, arguments, nullptr));
  CHECK(cuMemcpyDtoH(samples.data(), out, bytes));
  std::printf("%f\n", samples[0]);
}
