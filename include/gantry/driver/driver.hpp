#pragma once

#include <string>
#include <string_view>

#include <cuda.h>

#include <gantry/detail/where.hpp>
#include <gantry/error.hpp>

namespace gantry {

/// A failure that the driver reported, or would report; also a driver that cannot be loaded.
class GANTRY_API DriverError : public Error {
 public:
  /// `operation` is not copied, so pass a string literal.
  DriverError(const std::string& message, CUresult result, const char* operation,
              std::source_location where = {})
      : Error(message, where), result_(result), operation_(operation) {}

  /// The status that the driver returned, or would have.
  [[nodiscard]] CUresult result() const noexcept { return result_; }

  /// The driver function concerned, such as "cuMemAlloc".
  [[nodiscard]] const char* operation() const noexcept { return operation_; }

  /// Whether the process can do no more GPU work, as after a kernel fault.
  [[nodiscard]] bool sticky() const noexcept;

 private:
  CUresult result_;
  const char* operation_;
};

/// An allocation that did not fit. The context is as usable as before.
class GANTRY_API OutOfMemoryError : public DriverError {
 public:
  /// Its result is `CUDA_ERROR_OUT_OF_MEMORY`.
  OutOfMemoryError(const std::string& message, const char* operation, std::size_t free_bytes,
                   std::source_location where = {})
      : DriverError(message, CUDA_ERROR_OUT_OF_MEMORY, operation, where), free_bytes_(free_bytes) {}

  /// Of the device's memory, at the time; 0 if that is not known.
  [[nodiscard]] std::size_t free_bytes() const noexcept { return free_bytes_; }

 private:
  std::size_t free_bytes_;
};

/// The driver that this process uses.
struct DriverInfo {
  std::string path;      ///< the file that was loaded
  int version = 0;       ///< the newest CUDA it supports: 13000 for 13.0
  bool dry_run = false;  ///< it is Gantry's stand-in, which runs no kernel
};

/// Loads and starts the driver if nothing has yet. Throws `DriverError` where there is no driver
/// or no GPU; a later call tries again.
GANTRY_API DriverInfo driver_info(detail::Where where = detail::Where::current());

/// Loads the driver "dry-run", or the one at a path, whatever `GANTRY_DRIVER` says. Throws if
/// another is in use already: a process has one.
GANTRY_API void select_driver(std::string_view name,
                              detail::Where where = detail::Where::current());

namespace detail {
GANTRY_API void* driver_function(const char* name, int version, Where where);
}

/// A driver function that Gantry does not wrap, with no need to link to the driver. The type and
/// the version must agree: `driver_function<PFN_cuMemGetInfo_v3020>("cuMemGetInfo", 3020)`. Throws
/// `DriverError` if the driver lacks it.
template <class Pointer>
[[nodiscard]] Pointer driver_function(const char* name, int version,
                                      detail::Where where = detail::Where::current()) {
  return reinterpret_cast<Pointer>(detail::driver_function(name, version, where));
}

}  // namespace gantry
