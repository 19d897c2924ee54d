#include "jit/cache/cache_entry.hpp"

#include <algorithm>
#include <system_error>

#include "detail/format.hpp"
#include "image/bytes.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

/// Raise the number when the layout changes, or what a compile puts in its result.
constexpr std::string_view entry_heading = "gantry cache 2\n";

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

template <class Archive, class Hash>
void transfer_digest(Archive& field, Hash& digest) {
  field(digest.high);
  field(digest.low);
}

template <class Archive, class Files>
void transfer_dependencies(Archive& field, Files& dependencies) {
  field.length(dependencies.files);
  for (auto& file : dependencies.files) {
    field(file.path);
    field(file.stamp.device);
    field(file.stamp.inode);
    field(file.stamp.size);
    field(file.stamp.modified);
    field(file.stamp.changed);
    field(file.stamp.is_folder);
    transfer_digest(field, file.digest);
    field(file.test);
  }
  field.length(dependencies.absent);
  for (auto& path : dependencies.absent) field(path);
}

/// The layout of an entry after its heading and its checksum.
template <class Archive, class Entry>
void transfer(Archive& field, Entry& entry) {
  transfer_digest(field, entry.key);
  field(entry.artifact.code);
  field(entry.artifact.log);
  field(entry.artifact.least_driver);
  transfer_dependencies(field, entry.artifact.dependencies);
  transfer_digest(field, entry.portable_key);
  transfer_dependencies(field, entry.portable_dependencies);
}

std::string heading_for(std::string_view body) {
  return str_format("{}{}\n", entry_heading, digest_of(body).hex());
}

}  // namespace

std::string bytes_of(const CacheEntry& entry) {
  EntryWriter writer;
  transfer(writer, entry);
  return heading_for(writer.bytes) + writer.bytes;
}

std::optional<CacheEntry> read_cache_entry(const std::string& path) try {
  const std::string bytes = os::read_file(path);
  const std::string_view body =
      std::string_view{bytes}.substr(std::min(heading_for("").size(), bytes.size()));
  if (!bytes.starts_with(heading_for(body))) return std::nullopt;
  EntryReader reader{body};
  CacheEntry entry;
  transfer(reader, entry);
  return entry;
} catch (const std::system_error&) {
  return std::nullopt;
} catch (const Malformed&) {
  return std::nullopt;
}

}  // namespace gantry::detail
