#include <array>

#include <gantry/driver/device.hpp>

#include "detail/format.hpp"
#include "driver/failure.hpp"

namespace gantry {
namespace {

detail::Call device_query(detail::Where where) {
  return {detail::driver(where), "asking about a device", {}, where};
}

}  // namespace

Device::Device(int ordinal, Where where) : ordinal_(ordinal) {
  const detail::Call call = device_query(where);
  if (const int devices = count(where); ordinal < 0 || ordinal >= devices) {
    throw DriverError(
        detail::str_format("there is no device {}: the driver sees {}, numbered from 0", ordinal,
                           devices),
        CUDA_ERROR_INVALID_DEVICE, call.api.cuDeviceGet.name, where);
  }
  call(call.api.cuDeviceGet, &native_, ordinal);
}

int Device::count(Where where) {
  const detail::Call call = device_query(where);
  int devices = 0;
  call(call.api.cuDeviceGetCount, &devices);
  return devices;
}

std::string Device::name(Where where) const {
  const detail::Call call = device_query(where);
  std::array<char, 256> name{};
  call(call.api.cuDeviceGetName, name.data(), static_cast<int>(name.size() - 1), native_);
  return name.data();
}

Arch Device::arch(Where where) const {
  return {(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, where) * 10) +
          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, where)};
}

std::size_t Device::total_memory(Where where) const {
  const detail::Call call = device_query(where);
  std::size_t bytes = 0;
  call(call.api.cuDeviceTotalMem, &bytes, native_);
  return bytes;
}

int Device::attribute(CUdevice_attribute attribute, Where where) const {
  const detail::Call call = device_query(where);
  int value = 0;
  call(call.api.cuDeviceGetAttribute, &value, attribute, native_);
  return value;
}

bool Device::can_access(Device peer, Where where) const {
  const detail::Call call = device_query(where);
  int can = 0;
  call(call.api.cuDeviceCanAccessPeer, &can, native_, peer.native_);
  return can != 0;
}

}  // namespace gantry
