#include "kernels.hpp"

__constant__ float taps[15];

// So little work that the launch is all that is measured.
extern "C" __global__ void eight(const float* in, float* out, int step, int b, float c, float d,
                                 long long e, double f) {
  if (threadIdx.x == 0) *out = *in + taps[0] + step + b + c + d + e + f;
}

void launch_with_chevrons(CUstream stream, const float* in, float* out, int step) {
  eight<<<1, 32, 0, stream>>>(in, out, step, 1, 2, 3, 4, 5);
}

// The last of these stores the sum of all their arguments, if they ran in order.
extern "C" __global__ void chain(const float* in, float* out, int step, int b, float c, float d,
                                 long long e, double f) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  const float sum = (step + b + int(c) + int(d) + int(e) + int(f)) & 7;
#if __CUDA_ARCH__ >= 900

  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  if (threadIdx.x == 0) *out = *in + sum;
}

void chain_with_chevrons(CUstream stream, const float* in, float* out, int n) {
  chain<<<1, 32, 0, stream>>>(in, out, n, n, n, n, n, n);
}

// A link of a chain over whole arrays, with a thread for each element.
extern "C" __global__ void wide(const float* in, float* out, int step, int b, float c, float d,
                                long long e, double f) {
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;
  out[i] = in[i] + ((step + b + int(c) + int(d) + int(e) + int(f)) & 7);
}

extern "C" __global__ void add_tap(float* sum) {
  if (threadIdx.x == 0) *sum += taps[14];
}
