#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "launch/function_state.hpp"

namespace gantry::detail {

/// A range of memory that a call reads, or reads and writes.
struct MemoryAccess {
  /// Why the call has it. All but the first four reach all memory.
  enum class Cause : std::uint8_t {
    argument,
    variable,
    declared,
    transfer,
    bare_pointer,
    texture,
    blob,
    adopted
  };

  std::uint64_t begin;
  std::uint64_t end;
  std::uint32_t step;
  std::uint16_t argument;
  Cause cause;
  bool is_write;

  [[nodiscard]] bool is_unbounded() const { return cause >= Cause::bare_pointer; }
  [[nodiscard]] bool conflicts_with(const MemoryAccess& other) const {
    return (is_write || other.is_write) && begin < other.end && other.begin < end;
  }

  friend bool operator==(const MemoryAccess&, const MemoryAccess&) = default;
};

/// A size that is too large reaches the end of memory, and does not wrap.
inline std::uint64_t end_of(std::uint64_t begin, std::uint64_t size) {
  return size > UINT64_MAX - begin ? UINT64_MAX : begin + size;
}

/// What one launch is given.
struct LaunchArguments {
  Signature signature;
  const void* const* values;
  const std::size_t* extents;              ///< null if none is known
  std::span<const MemoryAccess> declared;  ///< by `Batch::reads` and `Batch::writes`
};

/// Appends what the launch may touch.
void add_accesses(const FunctionState& function, const LaunchArguments& arguments,
                  std::uint32_t step, std::vector<MemoryAccess>& accesses, Where where);

/// "writes argument 1".
std::string access_text(const MemoryAccess& access);

}  // namespace gantry::detail
