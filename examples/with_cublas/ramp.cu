extern "C" __global__ void add_ramp(float* matrix, size_t pitch, int size) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x < size) matrix[blockIdx.y * pitch + x] += x + blockIdx.y;
}
