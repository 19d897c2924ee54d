// Callbacks, registered memory, graphs, tensor maps and DLPack, which release 0.2 adds.

#include <gantry/dlpack.hpp>
#include <gantry/driver/graph.hpp>
#include <gantry/driver/tensor_map.hpp>
#include <gantry/gantry.hpp>

#include "expect.hpp"

void use_application_features() {
  const gantry::Context context = gantry::Context::primary(0);
  context.set_pool_release_threshold(0);
  const gantry::Stream stream{context};
  alignas(16) float own[16] = {};
  auto pinned = gantry::PinnedBuffer<float>::register_host(context, own);

  gantry::Batch batch{stream, {.name = "fill"}};
  gantry::CaptureScope capture{stream};
  pinned.fill(batch, 1);
  batch.submit();
  stream.add_callback([&] { own[0] += own[1]; });
  const gantry::Graph graph = capture.end();
  graph.launch(stream);
  stream.synchronize();
  expect(graph && graph.native() != nullptr && own[0] == 2);

  gantry::TensorMapOptions options{.sizes = {4, 4},
                                   .stride_bytes = {16},
                                   .box = {4, 2},
                                   .element_strides = {1, 1},
                                   .swizzle = CU_TENSOR_MAP_SWIZZLE_NONE,
                                   .interleave = CU_TENSOR_MAP_INTERLEAVE_NONE,
                                   .l2_promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                   .fill_with_nan = true};
  static_cast<void>(gantry::tensor_map(pinned, options));
  options.box = {3, 2};
  caught<gantry::ArgumentError>(
      [&] { static_cast<void>(gantry::tensor_map(pinned.view(), options)); });

  std::int64_t length = 16;
  const DLTensor tensor{own, {kDLCUDAHost, 0}, 1, {kDLFloat, 32, 1}, &length, nullptr, 0};
  expect(gantry::from_dlpack<float>(context, tensor).size() == 16);
}
