#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/cache/cache_entry.hpp"

namespace gantry::detail {

/// The disk cache, as the environment sets it now. Whatever goes wrong with it costs only time.
class Cache {
 public:
  struct Usage {
    std::size_t entries = 0;
    std::uint64_t bytes = 0;
  };

  /// Throws `ArgumentError` if `GANTRY_CACHE_SIZE` is no size.
  Cache();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }

  /// Why it is not in use; empty if it is.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

  [[nodiscard]] std::optional<Artifact> find(Digest key) const;
  void store(const CacheEntry& entry) const;

  /// The file that those who would compile this lock, so that one does.
  [[nodiscard]] std::string lock_path(Digest key) const;

  [[nodiscard]] Usage usage() const;

  /// The files of its entries, the one that was used longest ago first.
  [[nodiscard]] std::vector<std::string> entry_paths() const;

  /// Removes the entries that were used longest ago, until the rest fit, and whatever killed
  /// processes left.
  void trim(std::uint64_t bytes) const;

 private:
  [[nodiscard]] std::string path_of(Digest key, std::string_view ending) const;

  std::string folder_;
  std::uint64_t capacity_;
  std::string obstacle_;
};

}  // namespace gantry::detail
