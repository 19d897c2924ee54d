#include <cuda.h>
#include <cuda_fp16.h>

#include "types.hpp"

__device__ unsigned char seen[8192];
__device__ int counter = 42;
__device__ short primes[4] = {2, 3, -5, 7};
__constant__ float weights[4];
__constant__ float matrix[2][3];
__constant__ float gain = 1.5F;
__constant__ Settings settings;
namespace ns {
__constant__ int table[3];
}

template <class T>
__device__ void append(unsigned char*& out, const T& value) {
  for (unsigned i = 0; i < sizeof value; ++i)
    *out++ = reinterpret_cast<const unsigned char*>(&value)[i];
}

// Writes the bytes of its arguments, one after the other.
template <class... T>
__global__ void echo(T... arguments) {
  [[maybe_unused]] unsigned char* out = seen;
  (append(out, arguments), ...);
}

template __global__ void echo<>();
template __global__ void echo(int, int, int);
template __global__ void echo(float, double);
template __global__ void echo(float*, int4);
template __global__ void echo(int*, short);
template __global__ void echo(int, CUtensorMap);
template __global__ void echo(char, Aligned64, int);
template __global__ void echo(Large, int);
template __global__ void echo(Slice, Settings);
template __global__ void echo(bool, Mode, __half, __half2, unsigned long long);
template __global__ void echo(const float*, void*);

extern "C" __global__ void store(int* out, int value) { *out = value; }

extern "C" __global__ void slow_store(int* out, int value) {
  for (int i = 0; i < 100; ++i) __nanosleep(1000000);
  *out = value;
}

// Holds its stream until the host sets flags[0]. If that takes seconds, it sets flags[1] and ends.
extern "C" __global__ void hold(volatile int* flags) {
  for (int i = 0; i < 4000 && flags[0] == 0; ++i) __nanosleep(1000000);
  flags[1] = flags[0] == 0;
}

extern "C" __global__ void load(int* out, const int* in) { *out = *in; }

// Marks the multiprocessor that it runs on.
extern "C" __global__ void mark_multiprocessor(int* marks) {
  unsigned id;
  asm("mov.u32 %0, %%smid;" : "=r"(id));
  __nanosleep(20000);
  marks[id] = 1;
}

extern "C" __global__ void read_weights(float* out) {
  for (int i = 0; i < 4; ++i) out[i] = weights[i];
}

// Writes the grid, the block and the dynamic shared memory that it was launched with.
__device__ void write_shape(unsigned* out) {
  unsigned shared_bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  const unsigned shape[] = {gridDim.x,  gridDim.y,  gridDim.z,   blockDim.x,
                            blockDim.y, blockDim.z, shared_bytes};
  for (int i = 0; i < 7; ++i) out[i] = shape[i];
}

extern "C" __global__ void measure(unsigned* out) { write_shape(out); }

extern "C" __global__ void __launch_bounds__(128) measure_bounded(unsigned* out) {
  write_shape(out);
}

extern "C" __global__ void measure_with_tile(unsigned* out) {
  __shared__ volatile unsigned tile[4096];
  tile[threadIdx.x] = 0;
  write_shape(out + tile[0]);
}

// Holds so many values at once that a full block does not fit in the registers.
extern "C" __global__ void hungry(volatile float* data) {
  float held[120];
#pragma unroll
  for (int i = 0; i < 120; ++i) held[i] = data[i];
#pragma unroll
  for (int i = 0; i < 120; ++i) data[i] = held[119 - i];
}
