// A kernel that is built before anyone knows its operator.

extern "C" __device__ float transform(float value);

extern "C" __global__ void map(const float* in, float* out, unsigned size, int repeats) {
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (i >= size) return;
  float value = in[i];
  for (int round = 0; round < repeats; ++round) value = transform(value);
  out[i] = value;
}
