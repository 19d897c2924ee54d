#include "jit/cache/cache.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>
#include <system_error>

#include <gantry/error.hpp>

#include "detail/format.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

std::uint64_t chosen_capacity() {
  const std::string chosen = os::environment("GANTRY_CACHE_SIZE");
  if (chosen.empty()) return std::uint64_t{1} << 30U;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(chosen.data(), chosen.data() + chosen.size(), number);
  const std::string_view unit = end;
  const std::size_t power = unit.empty() ? 0 : std::string_view{"KMG"}.find(unit) + 1;
  if (error != std::errc{} || unit.size() > 1 || (power == 0 && !unit.empty()) ||
      number > (UINT64_MAX >> (10 * power))) {
    throw ArgumentError(str_format(
        "GANTRY_CACHE_SIZE is '{}'; write a size such as 500M or 2G, or 0 for no cache", chosen));
  }
  return number << (10 * power);
}

}  // namespace

Cache::Cache() : capacity_(chosen_capacity()) {
  const std::string chosen = os::environment("GANTRY_CACHE_DIR");
  const std::string home = os::cache_home();
  // The chosen folder may be one that many users share.
  if (!chosen.empty()) {
    folder_ = str_format("{}/gantry-{}", chosen, os::user_id());
  } else if (!home.empty()) {
    folder_ = home + "/gantry";
  }
  if (folder_.empty()) {
    obstacle_ = str_format("neither GANTRY_CACHE_DIR nor {} is set", os::home_variable);
  } else if (capacity_ == 0) {
    obstacle_ = "GANTRY_CACHE_SIZE is 0";
  } else {
    obstacle_ = os::make_private_folder(folder_);
  }
}

std::string Cache::path_of(Digest key, std::string_view ending) const {
  return str_format("{}/{}{}", folder_, key.hex(), ending);
}

std::string Cache::lock_path(Digest key) const { return path_of(key, ".lock"); }

std::optional<Artifact> Cache::find(Digest key) const {
  const std::string path = path_of(key, entry_ending);
  std::optional<CacheEntry> entry = read_cache_entry(path);
  if (!entry || entry->key != key || !entry->artifact.dependencies.are_current())
    return std::nullopt;
  os::touch(path);
  return std::move(entry->artifact);
}

void Cache::store(const CacheEntry& entry) const {
  if (!entry.artifact.dependencies.complete) return;
  const std::string bytes = bytes_of(entry);
  if (bytes.size() > capacity_) return;
  try {
    os::replace_file(path_of(entry.key, entry_ending), bytes);
  } catch (const std::system_error&) {
    return;
  }
  // Listing a full cache takes longer than a small compile, so a process does it now and then.
  static std::atomic<std::uint64_t> unlisted{UINT64_MAX / 2};
  unlisted += bytes.size();
  if (unlisted < capacity_ / 64) return;
  unlisted = 0;
  trim(capacity_);
}

Cache::Usage Cache::usage() const {
  Usage total;
  for (const std::string& name : os::list_folder(folder_)) {
    if (!name.ends_with(entry_ending)) continue;
    ++total.entries;
    total.bytes += os::stamp(str_format("{}/{}", folder_, name)).value_or(os::FileStamp{}).size;
  }
  return total;
}

std::vector<std::string> Cache::entry_paths() const {
  std::multimap<std::int64_t, std::string> by_age;
  for (const std::string& name : os::list_folder(folder_)) {
    const std::string path = str_format("{}/{}", folder_, name);
    if (const auto stamp = os::stamp(path); stamp && name.ends_with(entry_ending))
      by_age.emplace(stamp->modified, path);
  }
  std::vector<std::string> paths;
  paths.reserve(by_age.size());
  for (const auto& [time, path] : by_age) paths.push_back(path);
  return paths;
}

void Cache::trim(std::uint64_t bytes) const {
  constexpr std::int64_t minute = 60'000'000'000;
  std::vector<std::pair<os::FileStamp, std::string>> entries;
  for (const std::string& name : os::list_folder(folder_)) {
    const std::string path = str_format("{}/{}", folder_, name);
    const auto stamp = os::stamp(path);
    if (!stamp) continue;
    if (name.ends_with(entry_ending)) entries.emplace_back(*stamp, path);
    if (name.ends_with(".tmp") && (bytes == 0 || os::now() - stamp->modified > minute))
      os::remove_file(path);
    if (name.ends_with(".lock")) const os::FileLock unless_held{path, 0};
  }
  std::ranges::sort(entries, std::greater{},
                    [](const auto& entry) { return entry.first.modified; });
  std::uint64_t total = 0;
  for (const auto& [stamp, path] : entries) {
    total += std::max<std::uint64_t>(stamp.size, 1);
    if (total > bytes) os::remove_file(path);
  }
}

}  // namespace gantry::detail
