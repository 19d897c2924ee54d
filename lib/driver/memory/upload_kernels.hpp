#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "driver/api.hpp"

namespace gantry::detail {

class Operation;

/// Kernels that store the bytes of their own arguments. In a graph, such a kernel is much quicker
/// to update and to run than a copy.
class UploadKernels {
 public:
  /// The most bytes that each carries.
  static constexpr std::array<std::size_t, 2> capacities{112, 2032};
  static constexpr unsigned threads = 128;

  /// What a kernel takes; the smaller takes only the start of it.
  struct Arguments {
    std::uint64_t to;
    std::uint64_t size;
    std::array<std::byte, capacities.back()> bytes;
  };

  /// That of the smallest kernel which carries so many bytes; 0 if none does.
  static std::size_t capacity_for(std::size_t size) {
    for (const std::size_t capacity : capacities) {
      if (size <= capacity) return capacity;
    }
    return 0;
  }

  /// The first call loads them.
  CUfunction function(const Operation& call, std::size_t capacity);

  void release(const Api& api) noexcept;
  [[nodiscard]] bool in_use() const noexcept { return module_ != nullptr; }

 private:
  std::mutex mutex_;
  CUmodule module_ = nullptr;
};

}  // namespace gantry::detail
