#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include <gantry/driver/region.hpp>

#include "driver/api.hpp"

namespace gantry::detail {

class Operation;
class StreamOperation;

/// Whether `GANTRY_CHECK` was 1 when that was first asked.
bool is_checking();

/// Memory as the driver gave it.
struct Block {
  CUdeviceptr start = 0;
  Memory memory = Memory::device;
};

void release_block(const Api& api, const Block& block) noexcept;

/// What the checked mode knows of a context's buffers. Each lies between two zones of a pattern,
/// and once freed is held back for a while, so that its address means nothing else.
class Guards {
 public:
  static constexpr std::size_t size = 4096;

  struct GuardedBuffer {
    Block block;
    std::uint64_t address;
    std::size_t bytes;
    Where made_at;
    bool is_freed = false;
  };

  struct Overrun {
    GuardedBuffer buffer;
    std::int64_t first;  ///< bytes from the buffer's start
    std::int64_t last;
  };

  // These five need the context to be current.

  void add(const Operation& call, const Block& block, std::uint64_t address, std::size_t bytes);
  /// False if it does not have the buffer, which the caller must then free.
  bool quarantine(const Api& api, std::uint64_t address) noexcept;
  /// Whether there was anything in it.
  bool empty_quarantine(const Api& api) noexcept;
  void release(const Api& api) noexcept;

  /// Waits for the stream, and mends and returns a zone that has been written to. Of very many
  /// buffers, it looks only at those that `suspects` point into.
  std::optional<Overrun> wait_and_scan(const StreamOperation& call,
                                       std::span<const std::uint64_t> suspects);

  /// The buffer that an address is in, or just past, or in a zone of.
  [[nodiscard]] std::optional<GuardedBuffer> find(std::uint64_t address) const;

  /// Held through a launch, so that they come one at a time, and no buffer goes meanwhile.
  mutable std::recursive_mutex mutex;

 private:
  void start(const Operation& call);
  void free_oldest(const Api& api) noexcept;
  std::optional<Overrun> inspect(const Operation& call, std::uint64_t zone);

  std::map<std::uint64_t, GuardedBuffer> buffers_;
  std::deque<std::uint64_t> quarantined_;
  std::size_t quarantined_bytes_ = 0;
  CUstream stream_ = nullptr;
  CUmodule module_ = nullptr;
  CUfunction scan_ = nullptr;
  std::uint64_t* table_ = nullptr;  ///< pinned: the zone that the scan found, then those to scan
};

}  // namespace gantry::detail
