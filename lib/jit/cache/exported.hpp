#pragma once

#include <span>

#include "jit/cache/cache.hpp"

// A folder of entries that is shipped with a program, and only read. An entry there does not depend
// on the compiler or its headers, and knows the user's headers by their place under the request's
// `anchors`: the source's folder and the include paths. So it holds wherever those are.
namespace gantry::detail {

using Anchors = std::span<const std::string>;

/// The user's part of the dependencies, under the anchors' numbers.
Dependencies made_portable(const Dependencies& dependencies, Anchors anchors);

/// The folders given, then those of `GANTRY_CACHE_PATH`.
std::vector<std::string> exported_folders(const std::vector<std::string>& given);

/// `driver` is the version of the driver that must load the code; 0 for any.
std::optional<Artifact> find_exported(const std::vector<std::string>& folders, Digest key,
                                      Anchors anchors, int driver);

/// Adds every entry to the folder, and returns what it wrote. Throws `std::system_error`.
Cache::Usage export_cache(const Cache& cache, const std::string& folder);

}  // namespace gantry::detail
