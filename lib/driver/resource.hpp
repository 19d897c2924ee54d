#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace gantry::detail {

class Recorder;
class Resource;

/// Finds the resources that a 64-bit value may refer to.
class ResourceIndex {
 public:
  /// Calls `visit` with each. The address just past one counts too, unless another starts there.
  template <class Visit>
  void find(std::uint64_t value, Visit visit) const {
    if (value == 0 || value > highest_) return;
    auto range = ranges_.upper_bound(value);
    if (range == ranges_.begin()) return;
    const std::uint64_t start = std::prev(range)->first;
    while (range != ranges_.begin() && std::prev(range)->first == start) {
      --range;
      if (value - start <= range->second.size) visit(*range->second.resource);
    }
  }

 private:
  friend Resource;

  struct Range {
    std::size_t size;
    const Resource* resource;
  };
  using Ranges = std::multimap<std::uint64_t, Range>;

  Ranges ranges_;
  std::uint64_t highest_ = 0;
};

/// An object that a call in a batch may refer to, by an address or a handle. Only making one and
/// dropping its last handle touch the index of them all: recording and launching do not.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;

  /// From now on, a value in this range refers to it. A handle is a range of size 0.
  void add_range(std::uint64_t start, std::size_t size) const;

  /// The last handle has gone. The object is destroyed now, unless a batch keeps it.
  static void retire(std::shared_ptr<const Resource> resource) noexcept;

  /// It lasts until this batch is submitted, by when whatever its handle's owner held may be gone.
  virtual void on_kept_by(const Recorder& /*batch*/) const noexcept {}

  /// An address that a call uses through it, as with the texels of a texture; 0 if there is none.
  [[nodiscard]] virtual std::uint64_t points_to() const noexcept { return 0; }

 private:
  mutable std::vector<ResourceIndex::Ranges::iterator> ranges_;  ///< under the index's lock
};

/// Something that may keep a resource whose last handle has gone.
class ResourceKeeper {
 public:
  /// Between these two calls it is offered every such resource, on any thread.
  static void add_keeper(ResourceKeeper& keeper);
  static void remove_keeper(ResourceKeeper& keeper) noexcept;

  virtual void keep_if_used(const std::shared_ptr<const Resource>& resource,
                            const ResourceIndex& index) noexcept = 0;

 protected:
  ~ResourceKeeper() = default;
};

/// The pointer that a resource's handles share. The end of the last one retires it.
template <class T>
std::shared_ptr<T> handle_to(std::shared_ptr<T> resource) {
  T* const address = resource.get();
  return {address, [held = std::move(resource)](T* /*address*/) mutable {
            Resource::retire(std::move(held));
          }};
}

}  // namespace gantry::detail
