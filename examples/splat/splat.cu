// Adds a 7 x 7 Gaussian at each point. Without the edge test, a point near a border writes outside.
template <bool TestsEdges>
__global__ void splat(const int2* points, int count, float* image, int width, int height) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  for (int dy = -3; dy <= 3; ++dy) {
    for (int dx = -3; dx <= 3; ++dx) {
      const int x = points[i].x + dx;
      const int y = points[i].y + dy;
      if (TestsEdges && (x < 0 || y < 0 || x >= width || y >= height)) continue;
      atomicAdd(&image[y * width + x], expf(-(dx * dx + dy * dy) / 4.0f));
    }
  }
}

// Stretches the image over a picture.
__global__ void paint(const float* image, int width, int height, cudaSurfaceObject_t picture,
                      int2 size) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= size.x || y >= size.y) return;
  const float value = image[y * height / size.y * width + x * width / size.x];
  surf2Dwrite(make_float4(value, value / 2, value / 4, 1), picture, x * sizeof(float4), y);
}
