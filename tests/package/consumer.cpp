// The row filter, from PTX and from source. It runs on a GPU if there is one.

#include <array>
#include <cstdio>

#include <gantry/dry_run/dry_run.hpp>
#include <gantry/gantry.hpp>

namespace {

struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};

void stand_in(const gantry::dry_run::Launch& launch) {
  const int width = launch.argument<Volume>(2).width;
  for (int x = 0; x < width; ++x) {
    const float right = launch.argument<const float*>(0)[x + 1 < width ? x + 1 : x];
    launch.argument<float*>(1)[x] = right * launch.variable<float>("taps")[8];
  }
}

bool filters(const gantry::Context& context, const gantry::Image& image) {
  const gantry::Stream stream{context};
  const gantry::Module module{context, image};
  const auto filter = module.kernel<void(const float*, float*, Volume, int)>("row_filter");
  gantry::Buffer<float> in{context, 3};
  gantry::Buffer<float> out{context, 3};
  std::array<float, 15> weights{};
  weights[8] = 10;
  in.upload(stream, {1, 2, 3});
  module.constant<float[15]>("taps").upload(stream, weights);
  filter(stream, {.grid = 1, .block = {32, 8}}, in, out, Volume{3, 1, 1, 3, 3}, 1);
  try {
    static_cast<void>(module.kernel<void(float*)>("row_filter"));
    return false;
  } catch (const gantry::SignatureError&) {
    return out.to_vector(stream) == std::vector<float>{20, 30, 30};
  }
}

}  // namespace

int main() try {
  try {
    static_cast<void>(gantry::driver_info());
  } catch (const gantry::DriverError&) {
    gantry::select_driver("dry-run");
  }
  gantry::dry_run::on_launch("row_filter", stand_in);
  const auto context = gantry::Context::primary();
  const bool is_right =
      filters(context, gantry::Image::from_file("row_filter.ptx")) &&
      filters(context, gantry::compile(gantry::Source::from_file("row_filter.cu")));
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
