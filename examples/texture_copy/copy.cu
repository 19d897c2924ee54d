extern "C" __global__ void copy_image(cudaTextureObject_t image, unsigned char* out, int width,
                                      int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) out[y * width + x] = tex2D<unsigned char>(image, x + 0.5f, y + 0.5f);
}
