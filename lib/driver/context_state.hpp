#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <gantry/driver/context.hpp>

#include "driver/api.hpp"
#include "driver/launch_log.hpp"
#include "driver/memory/guards.hpp"
#include "driver/memory/pool.hpp"
#include "driver/memory/pool_uses.hpp"
#include "driver/memory/staging.hpp"
#include "driver/memory/upload_kernels.hpp"
#include "driver/stream_claims.hpp"

namespace gantry::detail {

struct DeviceLimits {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned threads;
  std::size_t shared_bytes;  ///< for a block, when opted in
  std::size_t multiprocessor_shared_bytes;
  unsigned multiprocessors;
  bool has_clusters;
  bool has_cooperation;
};

/// What a primary context has in common with its green contexts.
struct ContextServices {
  LaunchLog launches;
  StreamClaims claims;
  Staging staging;
  Pool pool;
  UploadKernels upload_kernels;
  Guards guards;
  PoolUses pool_uses;
};

/// There is one for each live CUDA context that Gantry uses, however its handles were obtained.
class ContextState {
  std::shared_ptr<const ContextState> primary_;  ///< of a green context
  std::unique_ptr<ContextServices> own_services_;

 public:
  enum class Ownership : std::uint8_t { borrowed, retained, created };

  /// What makes a context a green one.
  struct Partition {
    CUgreenCtx green = nullptr;
    std::shared_ptr<const ContextState> primary = nullptr;
  };

  ContextState(const Call& call, CUcontext context, unsigned long long context_id, Device gpu,
               const Partition& partition);
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState();

  [[nodiscard]] bool is_green() const { return green != nullptr; }

  /// Whether the two can use each other's memory, kernels, events and streams.
  [[nodiscard]] bool shares_with(const ContextState& other) const { return &root == &other.root; }

  const Api& api;
  CUcontext native;
  /// A reset may leave `native` as it was, but never the id.
  unsigned long long id;
  /// The context that owns its memory, modules and events: itself, unless it is green.
  const ContextState& root;
  ContextServices& services;
  CUgreenCtx green;
  Device device;
  Arch arch;
  std::string device_text;  ///< "device 0 (NVIDIA H100)"
  DeviceLimits limits;
  Ownership ownership = Ownership::borrowed;
};

/// For a context that one of Gantry's objects holds, which is never empty.
inline const ContextState& state_of(const Context& context) { return *Access::state(context); }

/// For a context that a caller gave. Throws if it is empty.
inline const ContextState& state_of(const Context& context, Where where) {
  return Access::state(context).require("context", where);
}

/// Throws if this thread has none.
CUcontext require_current_context(const Call& call);

/// Null unless some handle refers to the context with this id.
std::shared_ptr<const ContextState> find_context(unsigned long long id);

/// A state that no `Context` will ever share, so that having it keeps no context alive.
std::shared_ptr<const ContextState> borrow_privately(const Call& call, CUcontext native);

}  // namespace gantry::detail
