#pragma once

#include <functional>

#include "jit/cache/exported.hpp"

namespace gantry::detail {

/// A compile or a link, as the caches see it.
struct Job {
  /// All that the result follows from, less the tools, any path, and the files that it reaches. The
  /// first is the job's own; an exported entry of any other will do as well.
  std::vector<Digest> portable_keys;
  std::vector<std::string> anchors;
  int driver;  ///< the version of the driver that must load the result; 0 for any
  /// The rest, less those files. It may throw, as when there is no compiler.
  std::function<std::string()> local_setting;
  std::function<Artifact()> run;
};

/// Takes the result from an exported folder or from the cache, or else runs the job and keeps that.
Artifact run_cached(const Job& job, bool uses_cache, const std::vector<std::string>& cache_paths);

}  // namespace gantry::detail
