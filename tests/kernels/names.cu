// Kernels that are only looked up and checked.

#include <cuda_fp16.h>

#include "types.hpp"

template <class T>
struct Traits {
  using Pointer = T*;
  using Scalar = T;
};

template <class T, int N = 3>
struct Vector {
  T values[N];
};

struct Mixed {
  int count;
  float scale;
};

enum Plain { first, second };

__global__ void scale(float* data, float factor) { *data *= factor; }
__global__ void read_only(const float* __restrict__ in, float* out) { *out = *in; }
__global__ void wide(long* out, unsigned long long count) { *out = count; }
__global__ void untyped(void* out) { *static_cast<int*>(out) = 0; }
__global__ void table(const float** rows, float* out) { *out = **rows; }
__global__ void halves(__half* data) { *data = __half{}; }
__global__ void configure(Settings settings, double* out) { *out = settings.offset; }
__global__ void modes(Mode, Plain) {}
__global__ void callback(float (*)(int), float (*)[4], int&) {}
__global__ void vectors(Vector<float>*) {}
__global__ void huge_integer(__int128, unsigned __int128*) {}

__global__ void overloaded(float*) {}
__global__ void overloaded(const float*) {}
__global__ void overloaded(double*) {}
__global__ void overloaded(long) {}
__global__ void overloaded(long long) {}

namespace ns {
__global__ void inner(int) {}
namespace {
__global__ void hidden(short) {}
}  // namespace
void* keep_hidden() { return reinterpret_cast<void*>(&hidden); }
}  // namespace ns

template <class T, unsigned N>
__global__ void tiled(T*) {}
template __global__ void tiled<float, 4>(float*);
template __global__ void tiled<float, 8>(float*);
template __global__ void tiled<const unsigned char, 4>(const unsigned char*);

template <class T>
__global__ void dependent(typename Traits<T>::Pointer, typename Traits<T>::Scalar) {}
template __global__ void dependent<float>(float*, float);

namespace ns {
struct Pair {
  float a, b;
};
}  // namespace ns
template <class T>
__global__ void each(T*) {}
template __global__ void each(float*);
template __global__ void each(ns::Pair*);

template <class T, char Tag = 'A', short Count = -3>
__global__ void tagged(T) {}
template __global__ void tagged<int>(int);
template __global__ void tagged<float>(float);

__global__ void nothing() {}

extern "C" __global__ void plain(float* data, int count, float factor, long long total,
                                 double sum) {
  data[count] = factor * total + sum;
}

extern "C" __global__ void mixed(Mixed value, float* out) {
  out[value.count + 1] = value.scale * 3;
}
