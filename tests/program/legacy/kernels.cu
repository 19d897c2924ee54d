// Each adds what it was given, and its shape, to out[0] to out[3].

struct Pair { int count; float gain; };

__device__ void note(unsigned* out, unsigned a, unsigned b) {
  unsigned shared_bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y != 0) return;
  out[0] = out[0] * 31 + a;
  out[1] = out[1] * 31 + b;
  out[2] = out[2] * 31 + gridDim.x + gridDim.y * 100 + shared_bytes * 10000;
  out[3] = out[3] * 31 + blockDim.x + blockDim.y * 100 + blockDim.z * 10000;
}

extern "C" __global__ void scale(unsigned* out, int n, float gain) { note(out, n, gain * 8); }
extern "C" __global__ void rescale(unsigned* out, int n, float gain) { note(out, n, gain * 4); }
extern "C" __global__ void gather(int n, unsigned* out, const unsigned* in, double x) { note(out, n + *in, x * 8); }
extern "C" __global__ void paired(unsigned* out, Pair pair, int n) { note(out, pair.count + n, pair.gain * 8); }
__global__ void mangled(unsigned* out, unsigned n) { note(out, n, 0); }

struct Padded { double x; int n; };
extern "C" __global__ void padded(unsigned* out, Padded p) { note(out, p.n, p.x * 8); }
extern "C" __global__ void spare(unsigned* out, int n, int unread) { note(out, n, 0); }
