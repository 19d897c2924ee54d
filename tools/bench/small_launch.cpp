// The part of small_gantry.cpp that launches, in a file of its own.

#include <cstdio>
#include <vector>

#include <gantry/launch.hpp>

struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};

// NOLINTNEXTLINE(misc-use-internal-linkage): an unused function of this file would not be compiled
void filter_rows(const gantry::Kernel<void(const float*, float*, Volume, int)>& filter,
                 const gantry::Stream& stream, const gantry::Buffer<float>& in,
                 gantry::Buffer<float>& out) {
  filter(stream, {.grid = 1, .block = {32, 8}}, in, out, Volume{32, 8, 1, 32, 256}, 1);
}
