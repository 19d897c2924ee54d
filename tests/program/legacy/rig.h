/* What the legacy programs share. It is C89. */

#include <stdio.h>
#include <stdlib.h>

#include <cuda.h>

#define CHECK(call) { CUresult status = call; if (status != CUDA_SUCCESS) { printf("line failed: %d\n", (int)status); exit(3); } }

static CUmodule module;
static CUdeviceptr d_out, d_in;

static void start(const char* path) {
  CUcontext context;
  CHECK(cuInit(0))
  CHECK(cuDevicePrimaryCtxRetain(&context, 0))
  CHECK(cuCtxSetCurrent(context))
  CHECK(cuModuleLoad(&module, path))
  CHECK(cuMemAlloc(&d_out, 16))
  CHECK(cuMemAlloc(&d_in, 32))
  CHECK(cuMemsetD32(d_out, 0, 4))
  CHECK(cuMemsetD32(d_in, 1000, 8))
}

static void show(const char* idiom, int result) {
  unsigned out[4];
  CHECK(cuCtxSynchronize())
  CHECK(cuMemcpyDtoH(out, d_out, sizeof out))
  printf("%s: %d %u %u %u %u\n", idiom, result, out[0], out[1], out[2], out[3]);
}
