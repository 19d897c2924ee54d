#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jit/cache/dependencies.hpp"

namespace gantry::detail {

/// The result of a compile or a link.
struct Artifact {
  std::string code = {};  ///< with its source notes
  std::string log = {};
  Dependencies dependencies = {};
  int least_driver = 0;  ///< the oldest that loads the code, as in 13000; 0 if that is not known
};

/// What a file of the cache holds.
struct CacheEntry {
  Digest key;
  Artifact artifact;
  /// What `gantry cache export` puts in place of the key and the dependencies.
  Digest portable_key = {};
  Dependencies portable_dependencies = {};
};

inline constexpr std::string_view entry_ending = ".entry";

std::string bytes_of(const CacheEntry& entry);

/// Nothing if the file is missing, damaged, or of another version.
std::optional<CacheEntry> read_cache_entry(const std::string& path);

}  // namespace gantry::detail
