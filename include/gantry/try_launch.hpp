#pragma once

#include <gantry/abi/untyped.hpp>
#include <gantry/launch/kernel.hpp>

namespace gantry {

namespace detail {

GANTRY_API void launch_borrowed(CUfunction function, Signature signature, CUstream stream,
                                const LaunchConfig& config, const void** arguments, Where where);

/// Prints the exception that is being handled, and returns its result.
GANTRY_API CUresult report_current_exception() noexcept;

}  // namespace detail

/// A checked launch for code that handles `CUresult`s, as `gantry port --typed` writes it. The
/// function is one of the current context's, and is checked as by `Kernel<Sig>::adopt`. A failure
/// is printed to standard error; a refusal of Gantry's is `CUDA_ERROR_INVALID_VALUE`.
template <class Sig, class... Args>
CUresult try_launch(detail::Located<CUfunction> function, CUstream stream,
                    const LaunchConfig& config, Args&&... arguments) noexcept {
  using Described = detail::SignatureOf<Sig>;
  try {
    detail::with_converted(
        typename Described::List{}, "try_launch", function.where,
        [&](const void** values) {
          detail::launch_borrowed(function.value, Described::get(), stream, config, values,
                                  function.where);
        },
        std::forward<Args>(arguments)...);
    return CUDA_SUCCESS;
  } catch (...) {
    return detail::report_current_exception();
  }
}

}  // namespace gantry
