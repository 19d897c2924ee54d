enum class Edge : unsigned char { clamp, wrap };
struct Size {
  int width, height;
};
struct alignas(16) Settings {
  const float* weights;
  Size size;
  short taps[2][3];
  Edge edge;
};
struct Range {
  unsigned first, count;
  float* out;
};

__constant__ float taps[15];
__device__ Size extent;

extern "C" __global__ void __launch_bounds__(256) blur(const float4*, float4*, Settings) {}
extern "C" __global__ void gather(const float*, Range, cudaTextureObject_t) {}
__global__ void idle() {}

namespace ns {
template <class T>
__global__ void scale(T*, size_t, T) {}
template __global__ void scale(double*, size_t, double);
}  // namespace ns
