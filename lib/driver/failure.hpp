#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "driver/api.hpp"

namespace gantry::detail {

class LaunchLog;

/// Driver calls made for one purpose. A failure throws a `DriverError` that names the purpose.
struct Call {
  const Api& api;
  const char* action;        ///< "launching"
  std::string_view subject;  ///< "row_filter"; may be empty
  Where where;
  const LaunchLog* launches = nullptr;  ///< for a sticky error

  template <class... Params>
  void operator()(const DriverFunction<CUresult(CUDAAPI*)(Params...)>& function,
                  std::type_identity_t<Params>... arguments) const {
    const CUresult result = function(arguments...);
    if (result != CUDA_SUCCESS) [[unlikely]]
      fail(result, function.name);
  }

  /// For a query: false if the answer is "not ready".
  template <class Function, class Handle>
  [[nodiscard]] bool ready(const Function& query, Handle handle) const {
    const CUresult result = query(handle);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) fail(result, query.name);
    return result == CUDA_SUCCESS;
  }

  /// `more` is what the caller knows of the cause.
  [[noreturn]] void fail(CUresult result, const char* function, std::string_view more = {}) const;

  /// "launching row_filter".
  [[nodiscard]] std::string purpose() const;
};

}  // namespace gantry::detail
