// One explicit step of the heat equation on a rod whose ends are held at zero.
extern "C" __global__ void diffuse(const float* now, float* next, int cells, float rate) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= cells) return;
  next[i] = i == 0 || i == cells - 1 ? 0 : now[i] + rate * (now[i - 1] - 2 * now[i] + now[i + 1]);
}
