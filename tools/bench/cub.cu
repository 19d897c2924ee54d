// Real PTX for the reader's benchmark.

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

void instantiate(void* scratch, size_t size, float* keys, int* values) {
  cub::DeviceRadixSort::SortPairs(scratch, size, keys, keys, values, values, 1000);
  cub::DeviceReduce::Sum(scratch, size, keys, keys, 1000);
}
