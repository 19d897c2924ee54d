#pragma once

#include <gantry/abi/device_ptr.hpp>

// The host and the kernels of shared_struct.cu include this one definition.
struct Samples {
  gantry::DevicePtr<const float> in;
  gantry::DevicePtr<float> out;
  int count;
};
