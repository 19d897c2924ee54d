#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include <gantry/driver/context.hpp>

#include "driver/api.hpp"
#include "driver/guards.hpp"
#include "driver/launch_log.hpp"
#include "driver/staging.hpp"

namespace gantry::detail {

struct DeviceLimits {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned threads;
  std::size_t shared_bytes;  ///< for a block, when opted in
  unsigned multiprocessors;
  bool has_clusters;
  bool has_cooperation;
};

/// There is one for each live CUDA context that Gantry uses, however its handles were obtained.
class ContextState {
 public:
  enum class Hold : std::uint8_t { borrowed, retained, created };

  ContextState(const Api& driver, CUcontext context, unsigned long long context_id, Device gpu,
               Where where);
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState();

  const Api& api;
  CUcontext native;
  /// A reset may leave `native` as it was, but never the id.
  unsigned long long id;
  Device device;
  Arch arch;
  std::string device_text;  ///< "device 0 (NVIDIA H100)"
  DeviceLimits limits;
  Hold hold = Hold::borrowed;
  mutable std::atomic<int> pending_batches{0};
  mutable LaunchLog launches;
  mutable Staging staging;
  mutable Guards guards;
  mutable std::mutex pool_mutex;
  mutable CUmemoryPool pool = nullptr;
};

inline const ContextState& state_of(const Context& context) { return *Access::state(context); }

}  // namespace gantry::detail
