#include "jit/cache/exported.hpp"

#include <charconv>
#include <map>

#include "detail/format.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

/// What is left of `path` after `folder`; nothing if it does not start so.
std::optional<std::string_view> below(std::string_view path, std::string_view folder) {
  // The compiler leaves "./" out.
  if (folder == "." && os::root_length(path) == 0) return path;
  if (!path.starts_with(folder)) return std::nullopt;
  const std::string_view rest = path.substr(folder.size());
  const bool is_whole_part = rest.empty() ||
                             os::separators.find(rest.front()) != std::string::npos ||
                             os::separators.find(folder.back()) != std::string::npos;
  return is_whole_part ? std::optional{rest} : std::nullopt;
}

/// "2:sub/a.h" for each anchor that the path is under, since which of them led to it is not known.
std::vector<std::string> anchored(const std::string& path, Anchors anchors) {
  std::vector<std::string> forms;
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    if (const auto rest = below(path, anchors[i])) forms.push_back(str_format("{}:{}", i, *rest));
  }
  return forms;
}

/// A form with no number is a path that was under no anchor.
std::string resolved(const std::string& form, Anchors anchors) {
  std::size_t index = 0;
  const char* colon = std::from_chars(form.data(), form.data() + form.size(), index).ptr;
  std::string rest = form.substr(
      std::min<std::size_t>(static_cast<std::size_t>(colon - form.data()) + 1, form.size()));
  if (colon == form.data() || index >= anchors.size()) return rest;
  return rest.empty() ? anchors[index] : str_format("{}/{}", anchors[index], rest);
}

/// Entries of one key differ in the headers that they were made from.
Digest variant_of(const Dependencies& dependencies) {
  std::string fields;
  for (const Dependencies::File& file : dependencies.files) {
    append_field(fields, file.path);
    append_field(fields, file.digest.hex());
  }
  for (const std::string& path : dependencies.absent) append_field(fields, path);
  return digest_of(fields);
}

}  // namespace

Dependencies made_portable(const Dependencies& dependencies, Anchors anchors) {
  Dependencies portable;
  for (Dependencies::File file : dependencies.files) {
    if (!file.is_users) continue;
    std::vector<std::string> forms = anchored(file.path, anchors);
    if (forms.empty()) forms.push_back(":" + file.path);
    file.test = Dependencies::Test::digest;
    for (std::string& form : forms) {
      file.path = std::move(form);
      portable.files.push_back(file);
    }
  }
  for (const std::string& path : dependencies.absent) {
    for (std::string& form : anchored(path, anchors)) portable.absent.push_back(std::move(form));
    // A folder that is missing stands for any anchor inside it.
    for (std::size_t i = 0; i < anchors.size(); ++i) {
      if (below(anchors[i], path)) portable.absent.push_back(str_format("{}:", i));
    }
  }
  return portable;
}

std::vector<std::string> exported_folders(const std::vector<std::string>& given) {
  std::vector<std::string> folders = given;
  for (std::string& folder : os::folders_in("GANTRY_CACHE_PATH"))
    folders.push_back(std::move(folder));
  return folders;
}

std::optional<Artifact> find_exported(const std::vector<std::string>& folders, Digest key,
                                      Anchors anchors, int driver) {
  for (const std::string& folder : folders) {
    const std::string variants = str_format("{}/{}", folder, key.hex());
    for (const std::string& name : os::list_folder(variants)) {
      std::optional<CacheEntry> entry = read_cache_entry(str_format("{}/{}", variants, name));
      if (!entry || entry->key != key || (driver != 0 && driver < entry->artifact.least_driver))
        continue;
      Dependencies& dependencies = entry->artifact.dependencies;
      for (Dependencies::File& file : dependencies.files) file.path = resolved(file.path, anchors);
      for (std::string& path : dependencies.absent) path = resolved(path, anchors);
      if (dependencies.are_current()) return std::move(entry->artifact);
    }
  }
  return std::nullopt;
}

Cache::Usage export_cache(const Cache& cache, const std::string& folder) {
  os::make_folders(folder);
  std::map<std::string, std::size_t> written;
  for (const std::string& path : cache.entry_paths()) {
    std::optional<CacheEntry> entry = read_cache_entry(path);
    if (!entry) continue;
    CacheEntry exported{entry->portable_key, std::move(entry->artifact)};
    exported.artifact.dependencies = std::move(entry->portable_dependencies);
    const std::string variants = str_format("{}/{}", folder, exported.key.hex());
    const std::string target =
        str_format("{}/{}-{}{}", variants, variant_of(exported.artifact.dependencies).hex(),
                   exported.artifact.least_driver, entry_ending);
    const std::string bytes = bytes_of(exported);
    os::make_folders(variants);
    os::replace_file(target, bytes);
    written[target] = bytes.size();
  }
  Cache::Usage usage{written.size()};
  for (const auto& [path, size] : written) usage.bytes += size;
  return usage;
}

}  // namespace gantry::detail
