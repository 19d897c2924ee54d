#pragma once

#include <cstddef>
#include <string>

#include <gantry/driver/driver.hpp>
#include <gantry/image/arch.hpp>

namespace gantry {

/// A GPU. It owns nothing, and needs no context.
class GANTRY_API Device {
  using Where = detail::Where;

 public:
  /// Throws `DriverError` if there is no such GPU.
  Device(int ordinal, Where where = Where::current());

  /// At least 1: with no driver or no GPU it throws a `DriverError` that says which.
  [[nodiscard]] static int count(Where where = Where::current());

  /// Its number among the GPUs that `CUDA_VISIBLE_DEVICES` leaves, from 0.
  [[nodiscard]] int ordinal() const noexcept { return ordinal_; }

  /// The driver's handle.
  [[nodiscard]] CUdevice native() const noexcept { return native_; }

  /// The product name, such as "NVIDIA H100 80GB HBM3".
  [[nodiscard]] std::string name(Where where = Where::current()) const;

  /// Its compute capability, with no suffix: `{90}` for an H100.
  [[nodiscard]] Arch arch(Where where = Where::current()) const;

  /// In bytes, whether free or not.
  [[nodiscard]] std::size_t total_memory(Where where = Where::current()) const;

  /// Asks the driver. Throws `DriverError` for an attribute that it does not know.
  [[nodiscard]] int attribute(CUdevice_attribute attribute, Where where = Where::current()) const;

  /// Whether kernels here can be given access to the memory of `peer`.
  [[nodiscard]] bool can_access(Device peer, Where where = Where::current()) const;

  friend bool operator==(Device, Device) = default;

 private:
  int ordinal_;
  CUdevice native_ = 0;
};

}  // namespace gantry
