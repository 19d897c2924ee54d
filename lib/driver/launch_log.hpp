#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include <gantry/detail/where.hpp>

namespace gantry::detail {

/// A context's last few launches, for the message of a fault, which surfaces long after its cause.
class LaunchLog {
 public:
  /// A copy of a kernel's name that lasts as long as the log, whatever happens to its module.
  const char* intern(std::string_view name);

  /// Takes no lock, not even a locked instruction. Threads that launch at the same instant may
  /// overwrite each other's record.
  void record(const char* interned_name, Where where) {
    constexpr auto relaxed = std::memory_order_relaxed;
    const std::uint64_t index = count_.load(relaxed);
    count_.store(index + 1, relaxed);
    Record& slot = records_[index % capacity];
    slot.where.store(where, relaxed);
    slot.kernel.store(interned_name, std::memory_order_release);
  }

  /// Indented lines, each after a newline.
  [[nodiscard]] std::string recent() const;

  static constexpr std::size_t capacity = 8;

 private:
  struct Record {
    std::atomic<const char*> kernel{nullptr};
    std::atomic<Where> where{};
  };

  std::atomic<std::uint64_t> count_{0};
  std::array<Record, capacity> records_;
  std::mutex mutex_;
  std::set<std::string, std::less<>> names_;
};

}  // namespace gantry::detail
