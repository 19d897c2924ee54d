#include <cudaTypedefs.h>

#include <gantry/driver/texture.hpp>
#include <gantry/gantry.hpp>
#include <gantry/gl/gl.hpp>

#include "expect.hpp"

using namespace gantry;
using Floats = std::vector<float>;

namespace {

void use_contexts(const Context& context) {
  const DriverInfo info = driver_info();
  expect(info.dry_run && info.version >= 12000 && !info.path.empty());
  int version = 0;
  driver_function<PFN_cuDriverGetVersion_v2020>("cuDriverGetVersion", 2020)(&version);
  expect(version == info.version);

  const Device device = context.device();
  expect(Device::count() == 2 && device == Device{0} && device.ordinal() == device.native());
  expect(!device.name().empty() && device.arch().number == 90 && device.can_access(1));
  expect(device.attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE) == 32);
  const auto error =
      caught<OutOfMemoryError>([&] { return Buffer<char>{context, 2 * device.total_memory()}; });
  const DriverError& base = error;
  expect(error.free_bytes() > 0 && base.result() == CUDA_ERROR_OUT_OF_MEMORY && !base.sticky());
  expect(std::string_view{base.operation()}.starts_with("cu"));

  context.enable_peer_access(Context::create(1, CU_CTX_SCHED_AUTO));
  const ContextScope scope{context};
  expect(Context::current() == Context::borrow(context.native()));
  context.synchronize();
}

void use_streams(const Context& context, const Stream& stream) {
  Event start{context, EventOptions{.timing = true}};
  Event stop{context};
  start.record(stream);
  stop.record(StreamRef{stream}.native());
  Stream::borrow(stream.context(), stream.native()).wait(Event::borrow(context, stop.native()));
  stop.synchronize();
  stream.synchronize();
  expect(stream.done() && stop.done() && stop.milliseconds_since(start) >= 0);
  expect(milliseconds_on(stream, [] {}) >= 0);
}

template <class Run>
void use_run(const Stream& stream, Run& run, PinnedBuffer<float>& pinned) {
  expect(run.size() == 2 && run.size_bytes() == 8 && !run.empty() &&
         run.view(1, 1).ptr() == run.ptr() + 1);
  Floats values{1, 2};
  run.upload(stream, values);
  run.download_async(stream, pinned);
  run.fill(stream, 0);
  run.upload_async(stream, pinned);
  expect(run.to_vector(stream) == values && pinned.host()[1] == 2);
  run.upload(stream, {3, 4});
  run.view(0, 1).copy_from(stream, run.view(1, 1));
  pinned.copy_from(stream, run);
  pinned.download(stream, values);
  expect(values == Floats{4, 4});
}

void use_buffers(const Context& context, const Stream& stream) {
  PinnedBuffer<float> pinned{context, 2};
  ManagedBuffer<float> managed{context, 2U};
  Buffer<float, Memory::device> pooled{stream, std::size_t{2}};
  View<float> foreign{context, pooled.ptr(), 2};
  use_run(stream, managed, pinned);
  use_run(stream, pooled, pinned);
  use_run(stream, foreign, pinned);
  const View<const float, Memory::managed> on_host = managed;
  const View<float, Memory::pinned> locked = pinned.view();
  expect(on_host.host()[0] == locked.host()[0]);
}

void use_rows_and_arrays(const Context& context, const Stream& stream) {
  Floats values{1, 2, 3, 4};
  PitchedBuffer<float> rows{context, 2, 2, 1};
  rows.upload(stream, values);
  expect(rows.width() * rows.height() * rows.depth() == 4 &&
         rows.pitch() * 4 == rows.pitch_bytes());
  const PitchedView<float> all{context, rows.ptr(), rows.pitch_bytes(), 2, 2, 1};
  const PitchedView<float> corner =
      all.view(Box{.x = 1, .y = 1, .z = 0, .width = 1, .height = 1, .depth = 1});
  expect(corner.width() * corner.height() * corner.depth() == 1 &&
         corner.ptr() != rows.view().ptr());
  corner.upload(stream, Floats{5});
  rows.view({.width = 1}).copy_from(stream, corner);
  all.download(stream, values);
  expect(values == Floats{5, 2, 3, 5} && rows.to_vector(stream) == all.to_vector(stream));

  Array<float> array{context, 2, 2};
  Buffer<float> flat{context, 4};
  expect(array.width() * array.height() * array.depth() == 4 && array.native() != nullptr);
  array.upload(stream, Floats{6, 7, 8, 9});
  array.copy_to(stream, flat);
  array.copy_from(stream, flat);
  array.copy_to(stream, all);
  array.copy_from(stream, all);
  array.download(stream, values);
  rows.download(stream, values);
  expect(array.to_vector(stream) == values && values[3] == 9);

  using Edge = Sampling::Edge;
  for (const Edge edge : {Edge::clamp, Edge::border, Edge::wrap, Edge::mirror}) {
    const Sampling sampling{.filter = Sampling::Filter::linear,
                            .edge = edge,
                            .normalized_coordinates = true,
                            .normalized_values = false,
                            .border = {0, 0, 0, 1}};
    expect(Texture{array, sampling}.handle() != TextureHandle{});
  }
  expect(Texture{rows, {.filter = Sampling::Filter::nearest}}.handle() != Texture{all}.handle());
  expect(Texture{flat}.handle() != Texture{flat.view()}.handle());
  expect(Surface{array}.handle() != SurfaceHandle{});
}

/// It gets no further than its first line, since there is no OpenGL here.
void use_gl(const Context& context, const Stream& stream) {
  gl::Buffer<float> buffer{context, 1};
  gl::Texture<float> texture{context, 1};
  buffer.resize(4);
  texture.resize(2, 2);
  const gl::Mapping<float> mapping = buffer.map(stream);
  texture.map(stream).copy_to(stream, mapping.view().view(0, mapping.size()));
}

}  // namespace

void use_memory() {
  const Context context = Context::primary(0);
  const Stream stream{context, StreamOptions{.blocking = true, .priority = -1}};
  use_contexts(context);
  use_streams(context, stream);
  use_buffers(context, stream);
  use_rows_and_arrays(context, stream);
  caught<Error>([&] { use_gl(context, stream); });
}
