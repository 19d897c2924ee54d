#include "driver/failure.hpp"

#include <algorithm>

#include "detail/format.hpp"
#include "driver/launch_log.hpp"
#include "os/os.hpp"

namespace gantry {
namespace detail {

bool is_sticky(CUresult result) {
  // They are numbers because older toolkits lack some of the names.
  constexpr int sticky[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  return std::ranges::count(sticky, static_cast<int>(result)) != 0;
}

namespace {

std::string likely_cause(const Call& call, CUresult result) {
  if (call.api.process != os::process_id()) {
    return "this process was forked after its parent started the driver, and CUDA does not survive "
           "a fork; fork before the first GPU call, or exec";
  }
  if (is_sticky(result)) {
    return "this error is sticky: a kernel faulted earlier, and every GPU call will fail until the "
           "process starts again" +
           (call.launches != nullptr ? call.launches->recent() : "");
  }
  switch (result) {
    case CUDA_ERROR_NO_DEVICE:
      return "check nvidia-smi and CUDA_VISIBLE_DEVICES, or set GANTRY_DRIVER=dry-run to test host "
             "code without a GPU";
    case CUDA_ERROR_NOT_INITIALIZED:
      return "the usual cause is a fork after the parent process started the driver";
    case CUDA_ERROR_DEINITIALIZED: return "the process is exiting, and the driver has shut down";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return "the driver's library and its kernel module differ in version; a reboot after an "
             "upgrade mends that";
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
      return "a stream is being captured into a graph, which allows no waiting";
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
      return "the legacy default stream waits for every blocking stream, and one of those is being "
             "captured; use another stream, or capture a non-blocking one";
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
      return "an earlier call spoilt this capture; end it and begin again";
    default: return "";
  }
}

}  // namespace

std::string Call::purpose() const {
  return subject.empty() ? action : str_format("{} {}", action, subject);
}

void Call::fail(CUresult result, const char* function, std::string_view more) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  api.cuGetErrorName(result, &name);
  api.cuGetErrorString(result, &meaning);
  std::string message =
      str_format("{}: {} failed with {} ({})", purpose(), function,
                 name != nullptr ? name : "an unknown error", static_cast<int>(result));
  if (meaning != nullptr) message += str_format(": {}", meaning);
  const std::string cause = likely_cause(*this, result);
  for (const std::string_view line : {std::string_view{cause}, more}) {
    if (!line.empty()) message += str_format("\n  {}", line);
  }
  if (result != CUDA_ERROR_OUT_OF_MEMORY) throw DriverError(message, result, function, where);

  std::size_t free_bytes = 0;
  std::size_t total = 0;
  if (api.cuMemGetInfo(&free_bytes, &total) == CUDA_SUCCESS)
    message += str_format("\n  the device has {} MiB free, of {}", free_bytes >> 20U, total >> 20U);
  throw OutOfMemoryError(message, function, free_bytes, where);
}

}  // namespace detail

bool DriverError::sticky() const noexcept { return detail::is_sticky(result_); }

}  // namespace gantry
