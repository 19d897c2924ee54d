#include "jit/cache.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstring>
#include <system_error>

#include "detail/format.hpp"
#include "image/bytes.hpp"
#include "jit/request.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

/// Raise the number when the layout changes, or what a compile puts in its result.
constexpr std::string_view entry_heading = "gantry cache 1\n";
constexpr std::string_view entry_ending = ".entry";

class EntryWriter {
 public:
  template <class Number>
  void operator()(const Number& value) {
    const auto wide = static_cast<std::uint64_t>(value);
    bytes.append(reinterpret_cast<const char*>(&wide), sizeof wide);
  }
  void operator()(const std::string& field) {
    (*this)(field.size());
    bytes += field;
  }
  template <class Item>
  void length(const std::vector<Item>& items) {
    (*this)(items.size());
  }

  std::string bytes;
};

/// Throws `Malformed`.
class EntryReader {
 public:
  explicit EntryReader(std::string_view bytes) : bytes_(bytes, "the entry") {}

  template <class Number>
  void operator()(Number& value) {
    value = static_cast<Number>(take(8).at<std::uint64_t>(0));
  }
  void operator()(std::string& field) { field = take(take(8).at<std::uint64_t>(0)).data(); }
  template <class Item>
  void length(std::vector<Item>& items) {
    items.resize(std::min<std::size_t>(take(8).at<std::uint64_t>(0), bytes_.size() / 8));
  }

 private:
  Bytes take(std::uint64_t size) {
    const Bytes part = bytes_.part(at_, size, "a field");
    at_ += size;
    return part;
  }

  Bytes bytes_;
  std::uint64_t at_ = 0;
};

/// The layout of an entry after its heading and its checksum. The whole key is in it, so the name
/// of its file need not be unique.
template <class Archive, class Key, class Result>
void transfer(Archive& field, Key& key, Result& artifact) {
  field(key);
  field(artifact.code);
  field(artifact.log);
  field.length(artifact.dependencies.files);
  for (auto& file : artifact.dependencies.files) {
    field(file.path);
    field(file.stamp.device);
    field(file.stamp.inode);
    field(file.stamp.size);
    field(file.stamp.modified);
    field(file.stamp.changed);
    field(file.stamp.is_folder);
    field(file.digest);
    field(file.test);
  }
  field.length(artifact.dependencies.absent);
  for (auto& path : artifact.dependencies.absent) field(path);
}

std::string heading_for(std::string_view body) {
  return text("{}{:016x}\n", entry_heading, digest_of(body));
}

std::uint64_t chosen_capacity() {
  const std::string chosen = os::environment("GANTRY_CACHE_SIZE");
  if (chosen.empty()) return std::uint64_t{1} << 30U;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(chosen.data(), chosen.data() + chosen.size(), number);
  const std::string_view unit = end;
  const std::size_t power = unit.empty() ? 0 : std::string_view{"KMG"}.find(unit) + 1;
  if (error != std::errc{} || unit.size() > 1 || (power == 0 && !unit.empty()) ||
      number > (UINT64_MAX >> (10 * power))) {
    throw ArgumentError(text(
        "GANTRY_CACHE_SIZE is '{}'; write a size such as 500M or 2G, or 0 for no cache", chosen));
  }
  return number << (10 * power);
}

}  // namespace

Cache::Cache() : capacity_(chosen_capacity()) {
  const std::string chosen = os::environment("GANTRY_CACHE_DIR");
  const std::string home = os::cache_home();
  // The chosen folder may be one that many users share.
  folder_ = !chosen.empty() ? text("{}/gantry-{}", chosen, os::user_id())
            : home.empty()  ? ""
                            : home + "/gantry";
  obstacle_ = folder_.empty()  ? text("neither GANTRY_CACHE_DIR nor {} is set", os::home_variable)
              : capacity_ == 0 ? "GANTRY_CACHE_SIZE is 0"
                               : os::make_private_folder(folder_);
}

std::string Cache::path_of(std::string_view key, std::string_view ending) const {
  return text("{}/{:016x}{}", folder_, digest_of(key), ending);
}

std::string Cache::lock_path(std::string_view key) const { return path_of(key, ".lock"); }

std::optional<Artifact> Cache::find(std::string_view key) const {
  const std::string path = path_of(key, entry_ending);
  Artifact artifact;
  try {
    const std::string bytes = os::read_file(path);
    const std::string_view body =
        std::string_view{bytes}.substr(std::min(heading_for("").size(), bytes.size()));
    if (!bytes.starts_with(heading_for(body))) return std::nullopt;
    EntryReader reader{body};
    std::string stored_key;
    transfer(reader, stored_key, artifact);
    if (stored_key != key || !artifact.dependencies.hold()) return std::nullopt;
  } catch (const std::system_error&) {
    return std::nullopt;
  } catch (const Malformed&) {
    return std::nullopt;
  }
  os::touch(path);
  return artifact;
}

void Cache::store(std::string_view key, const Artifact& artifact) const {
  if (!artifact.dependencies.complete) return;
  EntryWriter writer;
  const std::string own_key{key};
  transfer(writer, own_key, artifact);
  const std::string entry = heading_for(writer.bytes) + writer.bytes;
  if (entry.size() > capacity_) return;
  try {
    os::replace_file(path_of(key, entry_ending), entry);
  } catch (const std::system_error&) {
    return;
  }
  // Listing a full cache takes longer than a small compile, so a process does it now and then.
  static std::atomic<std::uint64_t> unlisted{UINT64_MAX / 2};
  unlisted += entry.size();
  if (unlisted < capacity_ / 64) return;
  unlisted = 0;
  trim(capacity_);
}

Cache::Usage Cache::usage() const {
  Usage total;
  for (const std::string& name : os::list_folder(folder_)) {
    if (!name.ends_with(entry_ending)) continue;
    ++total.entries;
    total.bytes += os::stamp(text("{}/{}", folder_, name)).value_or(os::FileStamp{}).size;
  }
  return total;
}

void Cache::trim(std::uint64_t bytes) const {
  constexpr std::int64_t minute = 60'000'000'000;
  std::vector<std::pair<os::FileStamp, std::string>> entries;
  for (const std::string& name : os::list_folder(folder_)) {
    const std::string path = text("{}/{}", folder_, name);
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
