#pragma once

// What the manual's snippets take for granted. The kernels are in surroundings.cu.

#include <cassert>
#include <fstream>
#include <iostream>

#include <cudaTypedefs.h>

#include <gantry/dlpack.hpp>
#include <gantry/driver/texture.hpp>
#include <gantry/dry_run/dry_run.hpp>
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
  [[nodiscard]] float* data() const { return nullptr; }
};
namespace Eigen {
struct Vector3f;
}
struct Tile {
  gantry::Buffer<float> in, out;
};

inline gantry::Context context;
inline gantry::Stream stream, other_stream;
inline gantry::Image image;
inline gantry::Source source{""};
inline gantry::Module module;
inline gantry::Batch batch;
inline gantry::Kernel<void(float*)> sum, gather;
inline gantry::Kernel<void(const float*, float*, Volume, int)> filter;
inline gantry::Kernel<void(const float*, float*, int)> advect, diffuse, smooth;
inline gantry::Kernel<void(float*, float, int)> scale;
inline gantry::Buffer<float> in, out, data, u, v, cells, totals, table;
inline std::vector<Tile> tiles;
inline DLTensor dl_tensor;

inline const gantry::LaunchConfig config{.block = 32};
inline const std::vector<float> samples(640 * 480), weights(15);
inline const std::array<std::byte, 4> bytes_of_a_struct{};
inline const Volume volume{};
inline const CUtensorMap map{};
inline int t = 0, n = 1024, radius = 1, steps = 5;
inline unsigned buffer_name = 1;

// As much of PyTorch as the guide uses.
namespace at {
struct Tensor {
  template <class T>
  T* data_ptr() const {
    return data.ptr().native();
  }
  [[nodiscard]] long numel() const { return n; }
  [[nodiscard]] int get_device() const { return 0; }
};
}  // namespace at
namespace c10::cuda {
struct CUDAStream {
  operator CUstream() const { return stream.native(); }
};
inline CUDAStream getCurrentCUDAStream() { return {}; }
}  // namespace c10::cuda
inline at::Tensor x;

inline void set_up() {
  context = gantry::Context::primary(0);
  stream = gantry::Stream{context};
  other_stream = gantry::Stream{context};
  batch = gantry::Batch{stream, {.concurrent = true}};
  source = gantry::Source::from_file("scale.cu");
  image = gantry::Image::from_file("scale.cubin");
  module = gantry::Module{context, image};
  sum = gather = module.kernel<void(float*)>("sum");
  filter = module.kernel<void(const float*, float*, Volume, int)>("filter");
  advect = diffuse = smooth = module.kernel<void(const float*, float*, int)>("smooth");
  scale = module.kernel<void(float*, float, int)>("scale");
  for (auto* buffer : {&in, &out, &data, &u, &v, &cells, &totals, &table})
    buffer->resize(stream, 1024 * 512);
  tiles.push_back({{context, n}, {context, n}});
  static std::int64_t length = n;
  dl_tensor = {data.ptr().native(), {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, &length, nullptr, 0};
}

inline void run_the_code_under_test() {
  const gantry::Stream own{gantry::Context::primary(0)};
  const gantry::Module code{own.context(), gantry::Image::from_file("scale.cubin")};
  auto values = gantry::Buffer<float>::from_host(own, {3});
  code.kernel<void(float*, float, int)>("scale")(own, config, values, 2, 1);
  assert(values.to_vector(own)[0] == 6);
}
