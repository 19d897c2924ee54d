#pragma once

#include <cstdint>
#include <string>

#include <gantry/driver/driver.hpp>

#include "driver/function_table.hpp"
#include "driver/newer_types.hpp"

namespace gantry::detail {

/// Whether cuda.h says that the process must start again after this error.
bool is_sticky(CUresult result);

template <class Pointer>
struct DriverFunction;

template <class... Params>
struct DriverFunction<CUresult(CUDAAPI*)(Params...)> {
  CUresult operator()(Params... arguments) const { return pointer(arguments...); }

  /// For cleaning up, which can report to nobody: a call that fails gets a second try, unless the
  /// error is sticky, when the first may have taken effect.
  CUresult retry_cleanup(Params... arguments) const {
    const CUresult result = pointer(arguments...);
    return result == CUDA_SUCCESS || is_sticky(result) ? result : pointer(arguments...);
  }

  explicit operator bool() const { return pointer != nullptr; }

  CUresult(CUDAAPI* pointer)(Params...) = nullptr;
  const char* name = nullptr;
};

/// The loaded driver. It never changes and is never destroyed.
struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define GANTRY_MEMBER(name, version) DriverFunction<PFN_##name##_v##version> name;
  GANTRY_DRIVER_FUNCTIONS(GANTRY_MEMBER, GANTRY_IGNORE)
#undef GANTRY_MEMBER
  /// The later `cuStreamGetCtx`, which gives a green context and its primary context apart.
  DriverFunction<PFN_cuStreamGetCtx_v12050> stream_contexts;

  PFN_cuGetProcAddress_v12000 find = nullptr;
  DriverInfo info;
  std::int64_t process = 0;  ///< that started the driver
};

/// Loads the driver at the first call.
const Api& driver(Where where);

/// "13.0" for 13000.
std::string cuda_version_text(int version);

}  // namespace gantry::detail
