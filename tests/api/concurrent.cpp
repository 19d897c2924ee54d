// Concurrent batches, which release 0.2 adds.

#include <gantry/gantry.hpp>

#include "expect.hpp"

namespace {

struct Row {
  gantry::DevicePtr<float> first;
  std::size_t count;
};

}  // namespace

template <>
struct gantry::ToDevice<Row> {
  static DevicePtr<float> convert(const Row& row) { return row.first; }
  static std::size_t size_bytes(const Row& row) { return row.count * sizeof(float); }
};

void use_concurrent_batches() {
  const gantry::Context gpu = gantry::Context::primary(0);
  const gantry::Stream queue{gpu};
  const auto scale = gantry::compile_kernel<void(float*, float)>(
      gpu, "__global__ void scale(float*, float) {}", "scale");
  gantry::Buffer<float> data{gpu, 4};
  const gantry::BatchOptions options{.concurrent = true};
  gantry::Batch batch{queue, options};
  scale(batch, {.block = 1}, Row{data.ptr(), 2}, 1);
  scale(batch.reads(data.view(2, 1)).writes(data.view(3, 1)), {.block = 1}, data.ptr() + 3, 1);
  expect(batch.graphviz().find("->") == std::string::npos);
  batch.submit();
  expect(gantry::Batch{gpu, queue.native(), {.concurrent = true}}.empty());
  expect(gantry::Batch(queue, {}).empty());
}
