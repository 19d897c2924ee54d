#pragma once

#include <atomic>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "batch/recording.hpp"
#include "driver/recorder.hpp"
#include "driver/resource.hpp"

namespace gantry::detail {

/// Keeps what a batch's pending calls use, once its handles have gone.
///
/// Recording looks nothing up. When a resource's last handle goes, the thread that drops it reads
/// the calls that have been recorded since the last time, and notes every resource that any eight
/// of their bytes refer to. So an address inside a struct counts, and each call is read once.
class KeepAlive final : ResourceKeeper {
 public:
  KeepAlive(const Recorder& batch, Recording& recording) : batch_(batch), recording_(recording) {
    add_keeper(*this);
  }
  KeepAlive(const KeepAlive&) = delete;
  KeepAlive& operator=(const KeepAlive&) = delete;
  ~KeepAlive() { remove_keeper(*this); }

  /// The recording may be added to only while this is held.
  [[nodiscard]] std::unique_lock<std::mutex> lock_for_recording() {
    std::unique_lock lock{mutex_};
    has_calls_.store(true, std::memory_order_relaxed);
    return lock;
  }

  /// Empties the recording, and lets go of what was kept for it.
  void clear() noexcept;

 private:
  void keep_if_used(const std::shared_ptr<const Resource>& resource,
                    const ResourceIndex& index) noexcept override;
  void read_step(const Step& step, const ResourceIndex& index);
  void read_bytes(const std::byte* bytes, std::size_t size, const ResourceIndex& index);
  void read_value(std::uint64_t value, const ResourceIndex& index);

  const Recorder& batch_;
  Recording& recording_;
  std::mutex mutex_;
  std::atomic<bool> has_calls_{false};
  std::size_t steps_read_ = 0;
  std::unordered_set<const Resource*> used_;
  std::vector<std::shared_ptr<const Resource>> kept_;
};

}  // namespace gantry::detail
