#include "driver/resource.hpp"

#include <algorithm>
#include <mutex>
#include <set>

namespace gantry::detail {
namespace {

struct Registry {
  std::mutex mutex;
  ResourceIndex index;
  std::set<ResourceKeeper*> keepers;
};

/// Never destroyed: buffers in static objects may outlive any other static.
Registry& registry() {
  static auto& instance = *new Registry;
  return instance;
}

}  // namespace

void Resource::add_range(std::uint64_t start, std::size_t size) const {
  const std::scoped_lock lock{registry().mutex};
  ResourceIndex& index = registry().index;
  const auto [first, last] = index.ranges_.equal_range(start);
  if (std::any_of(first, last, [&](const auto& range) { return range.second.resource == this; }))
    return;
  if (ranges_.size() == ranges_.capacity()) ranges_.reserve((2 * ranges_.size()) + 1);
  ranges_.push_back(index.ranges_.emplace(start, ResourceIndex::Range{size, this}));
  index.highest_ = std::max(index.highest_, start + size);
}

void Resource::retire(std::shared_ptr<const Resource> resource) noexcept {
  {
    const std::scoped_lock lock{registry().mutex};
    for (ResourceKeeper* keeper : registry().keepers)
      keeper->keep_if_used(resource, registry().index);
    // The ranges go before the memory does, so that they never overlap those of its next owner.
    for (const auto range : resource->ranges_) registry().index.ranges_.erase(range);
  }
  resource.reset();  // outside the lock, since it may wait for the GPU, and retire others
}

void ResourceKeeper::add_keeper(ResourceKeeper& keeper) {
  const std::scoped_lock lock{registry().mutex};
  registry().keepers.insert(&keeper);
}

void ResourceKeeper::remove_keeper(ResourceKeeper& keeper) noexcept {
  const std::scoped_lock lock{registry().mutex};
  registry().keepers.erase(&keeper);
}

}  // namespace gantry::detail
