#include "batch/keep_alive.hpp"

#include <cstring>
#include <utility>

namespace gantry::detail {

void KeepAlive::read_value(std::uint64_t value, const ResourceIndex& index) {
  index.find(value, [&](const Resource& resource) {
    if (used_.insert(&resource).second) read_value(resource.points_to(), index);
  });
}

void KeepAlive::read_bytes(const std::byte* bytes, std::size_t size, const ResourceIndex& index) {
  // A packed struct may hold an address at any offset. Bulk data is not searched for those.
  constexpr std::size_t largest_struct = std::size_t{64} * 1024;
  std::uint64_t value = 0;
  const std::size_t stride = size <= largest_struct ? 1 : sizeof value;
  for (std::size_t at = 0; at + sizeof value <= size; at += stride) {
    std::memcpy(&value, bytes + at, sizeof value);
    read_value(value, index);
  }
}

void KeepAlive::read_step(const Step& step, const ResourceIndex& index) {
  if (step.form.kind == Step::Kind::launch) {
    used_.insert(step.function);
    for (const auto [offset, size] : step.function->block.slots)
      read_bytes(&recording_.arguments[step.arguments + offset], size, index);
    return;
  }
  read_value(step.values.to, index);
  if (step.form.kind == Step::Kind::copy) read_value(step.values.from, index);
  if (step.form.kind == Step::Kind::upload) {
    read_bytes(&recording_.uploads[static_cast<std::size_t>(step.values.from)],
               static_cast<std::size_t>(step.values.size), index);
  }
}

void KeepAlive::keep_if_used(const std::shared_ptr<const Resource>& resource,
                             const ResourceIndex& index) noexcept {
  if (!has_calls_.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock{mutex_};
  for (; steps_read_ < recording_.steps.size(); ++steps_read_)
    read_step(recording_.steps[steps_read_], index);
  if (!used_.contains(resource.get())) return;
  kept_.push_back(resource);
  resource->on_kept_by(batch_);
}

void KeepAlive::clear() noexcept {
  std::vector<std::shared_ptr<const Resource>> released;
  {
    const std::scoped_lock lock{mutex_};
    has_calls_.store(false, std::memory_order_relaxed);
    recording_.clear();
    if (std::exchange(steps_read_, 0) != 0) used_ = std::unordered_set<const Resource*>{};
    released.swap(kept_);
  }
  // They go in the order of their handles, and outside the lock, since they may retire others.
  for (auto& resource : released) resource.reset();
}

}  // namespace gantry::detail
