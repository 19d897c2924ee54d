#include <cub/block/block_reduce.cuh>

template <class T, int Threads>
__global__ void block_sum(const T* values, unsigned count, T* sums) {
  using Reduce = cub::BlockReduce<T, Threads>;
  __shared__ typename Reduce::TempStorage storage;
  const unsigned i = blockIdx.x * Threads + threadIdx.x;
  const T sum = Reduce(storage).Sum(i < count ? values[i] : T{});
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
