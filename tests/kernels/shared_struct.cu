#include "shared_struct.hpp"

__constant__ Samples defaults = {};

__global__ void twice(Samples samples, gantry::DevicePtr<int> done) {
  const gantry::DevicePtr<const float> written = samples.out;
  for (int i = 0; i < samples.count; ++i) samples.out[i] = *(samples.in + i) * 2;
  if (done != nullptr) *done = static_cast<int>(written[0]) + defaults.count;
}

template <class T>
struct Cell {
  T value;
};
__global__ void boxed(Cell<gantry::DevicePtr<float>> box) { *box.value = 1; }

extern "C" __global__ void first(gantry::DevicePtr<Samples> samples) { *samples->out = 1; }
