// Every form that a signature file may have. It matches kernels.cu.
# A line like this is a comment too.

enum class Edge : std::uint8_t { clamp, wrap };
struct Size { int width, height; };
struct alignas(16) Settings {
  const float* weights;
  Size size;
  short taps[2][3];
  Edge edge;
};
using Index = std::uint32_t;
typedef const float4* Pixels;

extern "C" __global__ void blur(Pixels in, float4* __restrict__ out, Settings settings);
ns::scale<double>(double values[], size_t, /* the factor */ double)
gather(DevicePtr<const float>, struct{Index first, count; float* out}, cudaTextureObject_t); idle(void)
