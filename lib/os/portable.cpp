#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

#include "os/files.hpp"
#include "os/os.hpp"
#include "os/platform.hpp"

namespace gantry::detail::os {
namespace {

/// So that an endless source, such as /dev/zero, ends in an error.
constexpr std::size_t largest_read = std::size_t{1} << 31U;

std::string read_all(std::FILE* file) {
  const auto stated = file != nullptr ? stated_size(file) : std::nullopt;
  if (!stated) throw std::system_error(errno, std::generic_category());
  if (*stated >= largest_read) throw std::system_error(EFBIG, std::generic_category());
  // One byte more than the stated size, so that the first read already meets the end.
  const std::size_t size = static_cast<std::size_t>(*stated) + 1;
  std::string bytes = buffer_for(size);
  bytes.resize(size);
  std::size_t used = std::fread(bytes.data(), 1, bytes.size(), file);
  while (std::feof(file) == 0 && std::ferror(file) == 0) {
    if (used > largest_read) throw std::system_error(EFBIG, std::generic_category());
    bytes.resize(used + std::min(used + BUFSIZ, largest_read / 32));
    used += std::fread(bytes.data() + used, 1, bytes.size() - used, file);
  }
  if (std::ferror(file) != 0) throw std::system_error(errno, std::generic_category());
  bytes.resize(used);
  return bytes;
}

void remove_folder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(filesystem_path(path), ignored);
}

void remove_abandoned(const std::string& prefix) {
  for (const std::string& folder : glob(prefix + "??????")) {
    const auto status = is_own_folder(folder) ? stamp(folder) : std::nullopt;
    // A new one may not be locked yet.
    if (!status || now() - status->modified < 60 * second) continue;
    if (FileLock{folder + "/lock", 0}.held()) remove_folder(folder);
  }
}

}  // namespace

std::string read_file(const std::string& path) { return read_all(open_to_read(path).get()); }

void make_folders(const std::string& path) {
  std::filesystem::create_directories(filesystem_path(path));
}

bool remove_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::remove(filesystem_path(path), ignored);
}

std::vector<std::string> folders_in(const char* variable) {
  return listed_in(variable, separators.size() == 1 ? ':' : ';');
}

std::string read_input() { return read_all(binary_input()); }

std::optional<std::string> demangle([[maybe_unused]] std::string_view name) {
#if __has_include(<cxxabi.h>)
  // The runtime also takes bare types: it would turn a kernel named "f" into "float".
  if (!name.starts_with("_Z")) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> text{
      abi::__cxa_demangle(std::string(name).c_str(), nullptr, nullptr, nullptr), std::free};
  if (!text) return std::nullopt;
  return text.get();
#else
  return std::nullopt;
#endif
}

std::vector<std::string> listed_in(const char* variable, char divider) {
  std::vector<std::string> items;
  const std::string list = environment(variable);
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.find(divider, start), list.size());
    if (end != start) items.push_back(list.substr(start, end - start));
    start = end + 1;
  }
  return items;
}

std::string_view file_name(std::string_view path) {
  return path.substr(std::max(path.find_last_of(separators) + 1, root_length(path)));
}

std::string temporary_name_for(const std::string& path) {
  static std::atomic<unsigned> count{0};
  return path + "." + std::to_string(process_id()) + "-" + std::to_string(now()) + "-" +
         std::to_string(count++) + ".tmp";
}

TemporaryFolder::TemporaryFolder() : process_(process_id()) {
  const std::string prefix = temporary_home() + "/gantry-compile-";
  remove_abandoned(prefix);
  path_ = make_unique_folder(prefix);
  if (!path_.empty()) in_use_.emplace(path_ + "/lock", 0);
}

TemporaryFolder::~TemporaryFolder() {
  in_use_.reset();
  if (!path_.empty() && process_ == process_id()) remove_folder(path_);
}

}  // namespace gantry::detail::os
