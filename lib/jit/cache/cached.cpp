#include "jit/cache/cached.hpp"

namespace gantry::detail {

Artifact run_cached(const Job& job, bool uses_cache, const std::vector<std::string>& cache_paths) {
  if (!uses_cache) return job.run();
  const std::vector<std::string> folders = exported_folders(cache_paths);
  for (const Digest key : job.portable_keys) {
    if (auto found = find_exported(folders, key, job.anchors, job.driver)) return std::move(*found);
  }
  const Cache cache;
  if (!cache.obstacle().empty()) return job.run();

  const Digest key = digest_of(job.portable_keys.front().hex() + job.local_setting());
  if (auto found = cache.find(key)) return std::move(*found);
  // Only a holder that has been stopped, rather than killed, uses up this time.
  constexpr int patience_in_seconds = 120;
  const os::FileLock lock{cache.lock_path(key), patience_in_seconds};
  if (auto found = cache.find(key)) return std::move(*found);
  CacheEntry entry{key, job.run(), job.portable_keys.front()};
  entry.portable_dependencies = made_portable(entry.artifact.dependencies, job.anchors);
  cache.store(entry);
  return std::move(entry.artifact);
}

}  // namespace gantry::detail
