// The kernels that the manual's snippets name. The dry-run driver runs none, so they have no
// bodies.

#include <cuda.h>

struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};
struct Settings {
  float gain;
};

__constant__ float taps[15];
__device__ int counter;

namespace ns {
__constant__ Settings settings;
__global__ void scale(float*, float, int) {}
}  // namespace ns

extern "C" __global__ void scale(float*, float, int) {}
extern "C" __device__ float transform(float x) { return x; }
__global__ void sum(float*) {}
__global__ void filter(const float*, float*, Volume, int) {}
__global__ void smooth(const float*, float*, int) {}
__global__ void blur(cudaTextureObject_t, cudaSurfaceObject_t) {}
__global__ void k(int, const __grid_constant__ CUtensorMap) {}

template <class T, int Threads>
__global__ void block_sum(const T*, unsigned, T*) {}
