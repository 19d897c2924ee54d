// Correlates each row of a pitched volume with up to 15 taps. Samples past either end of a row
// repeat the one at that end.

// Pitches are in elements.
struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};

constexpr int max_radius = 7;
constexpr int tile_width = 32;
constexpr int tile_rows = 8;

// taps[max_radius + k] weighs the sample that is k to the right.
__constant__ float taps[2 * max_radius + 1];

// Blocks are 32 x 8. Each walks along eight rows: blockIdx.x is the slice, blockIdx.y the rows.
extern "C" __global__ void __launch_bounds__(tile_width* tile_rows)
    row_filter(const float* in, float* out, Volume volume, int radius) {
  __shared__ float tile[tile_rows][tile_width + 2 * max_radius];
  float* const line = tile[threadIdx.y];
  const int column = threadIdx.x;
  const int y = blockIdx.y * tile_rows + threadIdx.y;
  const bool inside = y < volume.height;
  const long long row = static_cast<long long>(blockIdx.x) * volume.slice_pitch +
                        static_cast<long long>(y) * volume.row_pitch;

  for (int left = 0; left < volume.width; left += tile_width) {
    for (int i = column; inside && i < tile_width + 2 * radius; i += tile_width) {
      const int x = left + i - radius;
      line[i] = in[row + (x < 0 ? 0 : x < volume.width ? x : volume.width - 1)];
    }
    __syncthreads();
    if (inside && left + column < volume.width) {
      float sum = 0;
      for (int k = -radius; k <= radius; ++k)
        sum += taps[max_radius + k] * line[column + radius + k];
      out[row + left + column] = sum;
    }
    __syncthreads();
  }
}
