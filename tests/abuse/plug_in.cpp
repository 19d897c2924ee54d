#include <gantry/gantry.hpp>

namespace {

struct Station {
  gantry::Context context = gantry::Context::primary(0);
  gantry::Stream stream{context};
  gantry::Module module{context, gantry::Image::from_file(KERNELS)};
  gantry::Buffer<int> cell{context, 1};
};

}  // namespace

/// Returns the value times FACTOR, by way of the device and of a refusal. Its objects last until
/// the plug-in is unloaded.
extern "C" int multiply(int value) {
  static Station station;
  try {
    static_cast<void>(station.module.kernel<void(int*, double)>("store"));
  } catch (const gantry::SignatureError&) {
    value *= FACTOR;
  }
  station.module.kernel<void(int*, int)>("store")(station.stream, {.grid = 1, .block = 1},
                                                  station.cell, value);
  return station.cell.to_vector(station.stream)[0];
}
