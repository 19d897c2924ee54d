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
