#pragma once

#include <string>

namespace gantry::detail {

/// Names this thread's time in a profiler's timeline, in the domain "Gantry", until it is
/// destroyed. It does nothing if no profiler is attached, or if Gantry was built without the NVTX
/// headers.
class NvtxRange {
 public:
  explicit NvtxRange(const std::string& name) noexcept;
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange();
};

}  // namespace gantry::detail
