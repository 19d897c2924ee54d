#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include <cuda.h>

#include <gantry/detail/where.hpp>

namespace gantry::detail {

/// For the checked mode: finds a pool buffer that is freed in the order of its own stream while
/// another stream may still be using it.
class PoolUses {
 public:
  void add(std::uint64_t address, std::size_t bytes, CUstream stream, Where made_at);

  void note_use(std::uint64_t address, CUstream stream, Where where);

  /// The program has waited for the stream, or recorded an event that its owner can wait for.
  void note_order(CUstream stream);
  void note_order_of_all();

  /// With `warns`, reports a use that nothing has ordered before this.
  void remove(std::uint64_t address, bool warns) noexcept;

 private:
  struct Buffer {
    std::size_t bytes;
    CUstream stream;
    Where made_at;
  };

  std::mutex mutex_;
  std::map<std::uint64_t, Buffer> buffers_;
  /// For each stream, the last use of each buffer that is not its own.
  std::map<CUstream, std::map<std::uint64_t, Where>> unordered_;
};

}  // namespace gantry::detail
