#include <gantry/driver/texture.hpp>
#include <gantry/dry_run/dry_run.hpp>
#include <gantry/gantry.hpp>
#include <gantry/try_launch.hpp>

#include "expect.hpp"

using namespace gantry;

namespace {

using Scale = void(float*, float);

void use_variables(const Module& module, const Stream& stream) {
  const Constant<float[4]> weights = module.constant<float[4]>("weights");
  const Constant<Settings> settings = module.constant<Settings>("settings");
  const Global<int> counter = module.global<int>("counter");
  expect(weights.size() == 4 && weights.size_bytes() == 16 &&
         counter.native() == counter.view().ptr().address());
  const Buffer<float> computed{module.context(), 4};
  module.constant<float[]>("weights").copy_from(stream, computed);
  weights.upload(stream, std::array<Constant<float[4]>::Element, 4>{});
  weights.upload(stream, {1, 2, 3, 4});
  weights.upload_at(stream, 1, {5});
  weights.upload_at(stream, 2, std::array{6.0F});
  expect(weights.to_vector(stream) == std::vector<float>{1, 5, 6, 4});
  settings.upload(stream, {1, 2, {}});
  settings.upload_at(stream, &Settings::gain, 3);
  settings.upload_at(stream, &Settings::taps, std::array{4.0F, 5.0F});
  expect(settings.download(stream).taps[1] == 5 && counter.download(stream) == 42);
}

void use_forms(const Kernel<Scale>& scale, const Stream& stream, Buffer<float>& data) {
  static_assert(cover(100, 32).grid == Dim3{4} && cover({100, 9}, {32, 8}).grid.y == 2 &&
                Dim3{}.z == 1);
  const KernelResources needs = scale.resources();
  expect(needs.max_threads == 128 && needs.registers < 256 &&
         needs.static_shared_bytes + needs.local_bytes == 0);
  expect(scale.best_block_size(0) <= 128 && scale.resident_blocks(32, 0) > 0);
  scale(stream,
        LaunchConfig{.grid = 4,
                     .block = {8, 2},
                     .shared_bytes = 64,
                     .cluster = 2,
                     .cooperative = false,
                     .programmatic = true,
                     .priority = -1},
        data, 2);

  const dry_run::Launch launch = dry_run::launches().back();
  expect(launch.kernel == "scale" && launch.grid.x == 4 && launch.block == Dim3{8, 2, 1} &&
         launch.shared_bytes == 64);
  expect(launch.cluster.x == 2 && !launch.cooperative && launch.programmatic &&
         launch.priority == -1);
  expect(launch.stream == stream.native() && launch.module != nullptr &&
         launch.text().starts_with("scale"));
  const dry_run::DecodedArgument& factor = launch.arguments.at(1);
  expect(factor.bytes.size() == 4 && !factor.type.empty() && !factor.value.empty());
  expect(launch.variable<int>("counter")[0] == 42);
}

/// Each of its launches doubles the data.
void use_launchers(const Module& module, const Kernel<Scale>& scale, const Stream& stream,
                   Buffer<float>& data) {
  const Context& context = module.context();
  const LaunchConfig one{1, 1};
  expect(scale.name() == "scale" && scale.report().clean() &&
         scale.function().native() == scale.native());
  Kernel<Scale>::adopt(context, scale.native())(nullptr, one, data, 2);
  compile_kernel<Scale>(context, kernel_source, "scale")(stream.native(), one, data.view(), 2.0);

  const Function function = module.function("scale");
  expect(function.name() == "scale" &&
         function.resources().max_threads == function.best_block_size());
  expect(function.resident_blocks(32) > 0);
  const float two = 2;
  const std::vector<Argument> list{data, Argument::from_bytes(std::as_bytes(std::span{&two, 1}))};
  function(stream, one, list);
  function(stream, one, pack<Scale>(host_abi, data, 2));
  Function::adopt(context, function.native())(stream, one, {data, two});

  Batch batch{stream};
  scale(batch, one, data, 3);
  batch.discard();
  expect(batch.empty() && Batch{context, stream.native()}.empty());
  scale(QueueRef{batch}, one, data, 2);
  batch.submit();
  const ContextScope scope{context};
  expect(try_launch<Scale>(function.native(), stream.native(), one, data, 2) == CUDA_SUCCESS);
}

void use_textures(const Module& module, const Stream& stream) {
  Array<float> array{module.context(), 4};
  const Texture texture{array};
  module.kernel<void(TextureHandle, SurfaceHandle)>("sample")(stream, {1, 1}, texture,
                                                              Surface{array});
  expect(dry_run::launches().back().argument<TextureHandle>(0) == texture.handle());
  caught<Error>([&] { module.bind_texture("absent", texture); });
}

}  // namespace

void use_launches() {
  dry_run::reset();
  dry_run::on_launch("scale", [](const dry_run::Launch& launch) {
    *launch.argument<float*>(0) *= launch.argument<float>(1);
  });
  const Context context = Context::primary();
  const Stream stream{context};
  const Module module{context, compile(kernel_source)};
  expect(module.native() != nullptr && &module.entry() == &module.image().entry());
  const Kernel<Scale> scale = module.kernel<Scale>("scale");
  Buffer<float> data{context, 1};
  data.fill(stream, 1);
  use_variables(module, stream);
  use_forms(scale, stream, data);
  use_launchers(module, scale, stream, data);
  use_textures(module, stream);
  expect(data.to_vector(stream)[0] == 256 && dry_run::live_objects() > 0);

  dry_run::fail("", CUDA_ERROR_UNKNOWN, 0);
  caught<DriverError>([] { return Device::count(); });
  expect(dry_run::calls("cuModuleLoadDataEx") > 0);
}
