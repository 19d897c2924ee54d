#pragma once

#include <cstddef>
#include <mutex>

#include "driver/api.hpp"

namespace gantry::detail {

class Operation;

/// A context's stream-ordered memory pool, made when it is first needed. The device's own pool
/// gives all its memory back at every wait, and is others' to tune.
class Pool {
 public:
  /// How much unused memory it holds on to, unless the program says otherwise.
  static constexpr std::size_t kept_bytes = std::size_t{256} << 20U;

  CUmemoryPool native(const Operation& call);

  /// Lets another device use its memory, which `cuCtxEnablePeerAccess` does not cover.
  void allow(const Operation& call, int device);

  void release(const Api& api) noexcept;
  [[nodiscard]] bool in_use() const noexcept { return native_ != nullptr; }

 private:
  std::mutex mutex_;
  CUmemoryPool native_ = nullptr;
};

}  // namespace gantry::detail
