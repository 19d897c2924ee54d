#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/files.hpp"
#include "os/os.hpp"
#include "os/platform.hpp"

namespace gantry::detail::os {
namespace {

std::int64_t nanoseconds(timespec time) { return (time.tv_sec * second) + time.tv_nsec; }

rlim_t file_size_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

/// Returns the error, or 0. It closes the file.
int write_and_close(int descriptor, std::string_view bytes) {
  int error = bytes.size() > file_size_limit() ? EFBIG : 0;
  while (error == 0 && !bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    if (written < 0 && errno != EINTR) error = errno;
  }
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

bool stat_own_folder(const std::string& path, struct stat& status) {
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

}  // namespace

std::int64_t now() {
  return std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
}

std::optional<FileStamp> stamp(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileStamp{status.st_dev,
                   status.st_ino,
                   static_cast<std::uint64_t>(status.st_size),
                   nanoseconds(status.st_mtim),
                   nanoseconds(status.st_ctim),
                   S_ISDIR(status.st_mode)};
}

std::filesystem::path filesystem_path(const std::string& path) { return path; }

std::string real_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored).string();
}

std::string absolute_path(const std::string& path) {
  return std::filesystem::absolute(path).string();
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  return std::filesystem::weakly_canonical(absolute_path(a), error) ==
             std::filesystem::weakly_canonical(absolute_path(b), error) &&
         !error;
}

std::size_t root_length(std::string_view path) { return path.starts_with('/') ? 1 : 0; }

std::vector<std::string> glob(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  globfree(&found);
  return paths;
}

bool matches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{path, error}, end; !error && entry != end;
       entry.increment(error))
    names.push_back(entry->path().filename().string());
  return names;
}

std::string cache_home() {
  std::string home = environment("XDG_CACHE_HOME");
  if (home.starts_with('/')) return home;
  home = environment("HOME");
  return home.empty() ? home : home + "/.cache";
}

std::string user_id() { return std::to_string(geteuid()); }

std::string make_private_folder(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) {
    for (std::size_t end = 0; (end = path.find('/', end + 1)) != std::string::npos;) {
      mkdir(path.substr(0, end).c_str(), S_IRWXU);
    }
    if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST)
      return std::generic_category().message(errno);
  }
  if (!stat_own_folder(path, status)) return "it is not a folder of this user's";
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return "other users can write to it";
  return "";
}

void replace_file(const std::string& path, std::string_view bytes) {
  constexpr int flags = O_WRONLY | O_CLOEXEC;
  constexpr mode_t everyone = 0666;
  struct stat status{};
  // A rename would put a file in place of a link, a pipe or a device.
  const bool in_place = lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  const std::string draft = in_place ? path : temporary_name_for(path);
  const int descriptor =
      open(draft.c_str(), flags | O_CREAT | (in_place ? O_TRUNC : O_EXCL), everyone);
  int error = descriptor < 0 ? errno : write_and_close(descriptor, bytes);
  if (error == 0 && !in_place && std::rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  if (!in_place) remove_file(draft);
  throw std::system_error(error, std::generic_category());
}

void touch(const std::string& path) { utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

bool has_file_size_limit() { return file_size_limit() != RLIM_INFINITY; }

FileLock::FileLock(std::string path, int seconds) : path_(std::move(path)), process_(process_id()) {
  for (const std::int64_t end = now() + (seconds * second);;) {
    const int descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0) return;
    const bool locked = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    const bool busy = locked || errno == EWOULDBLOCK || errno == EINTR;
    // The last holder may have removed the file in between.
    if (struct stat status{}; locked && fstat(descriptor, &status) == 0 && status.st_nlink != 0) {
      descriptor_ = descriptor;
      return;
    }
    close(descriptor);
    if (!busy || now() >= end) return;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

FileLock::~FileLock() {
  if (!held()) return;
  if (process_ == process_id()) remove_file(path_);  // not in a forked child
  close(static_cast<int>(descriptor_));
}

bool is_own_folder(const std::string& path) {
  struct stat status{};
  return stat_own_folder(path, status);
}

std::string temporary_home() {
  const std::string chosen = environment("TMPDIR");
  return chosen.starts_with('/') ? chosen : "/tmp";
}

std::string make_unique_folder(const std::string& prefix) {
  std::string pattern = prefix + "XXXXXX";
  return mkdtemp(pattern.data()) != nullptr ? pattern : "";
}

MemoryFile::MemoryFile(const std::string& path) : descriptor_(memfd_create("gantry", MFD_CLOEXEC)) {
  const std::string target = "/proc/self/fd/" + std::to_string(descriptor_);
  if (descriptor_ < 0 || has_file_size_limit() || symlink(target.c_str(), path.c_str()) != 0)
    return;
  const int trial = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  usable_ = trial >= 0 && close(trial) == 0;
}

MemoryFile::~MemoryFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace gantry::detail::os
