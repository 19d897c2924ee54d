#pragma once

// What the manual's snippets take for granted.

#include <cassert>
#include <fstream>
#include <iostream>

#include <cudaTypedefs.h>

#include <gantry/dlpack.hpp>
#include <gantry/driver/texture.hpp>
#include <gantry/gantry.hpp>
#include <gantry/gl/gl.hpp>
#include <gantry/image/contents.hpp>

struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};
struct Settings {
  float gain;
};
struct Tensor {
  float* data() const;
};
namespace Eigen {
struct Vector3f;
}
namespace at {
struct Tensor {
  template <class T>
  T* data_ptr() const;
  long numel() const;
  int get_device() const;
};
}  // namespace at
namespace c10::cuda {
struct CUDAStream {
  operator CUstream() const;
};
CUDAStream getCurrentCUDAStream();
}  // namespace c10::cuda

extern gantry::Context context;
extern gantry::Stream stream, other_stream;
extern gantry::Image image;
extern gantry::Source source;
extern gantry::Kernel<void(float*)> sum, gather;
extern gantry::Module module;
extern gantry::LaunchConfig config;
extern gantry::Buffer<float> in, out, data, u, v, cells, totals, table;
extern gantry::Batch batch;
extern gantry::Kernel<void(const float*, float*, Volume, int)> filter;
extern gantry::Kernel<void(const float*, float*, int)> advect, diffuse, smooth;
extern gantry::Kernel<void(float*, float, int)> scale;
extern std::vector<float> samples, weights;
extern std::span<const std::byte> bytes_of_a_struct;
extern std::string triton_ptx;
extern std::size_t triton_shared;
extern at::Tensor x;
extern Volume volume;
extern CUtensorMap map;
extern DLTensor dl_tensor;
struct Tile {
  gantry::Buffer<float> in, out;
};
extern std::vector<Tile> tiles;
extern int t;
extern int n, radius, steps, depth, rows;
extern unsigned buffer_name;
void run_the_code_under_test();
