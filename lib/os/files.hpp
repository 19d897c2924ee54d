#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The file system, as the compile cache needs it. Nothing here throws unless it says so.

namespace gantry::detail::os {

#ifdef _WIN32
inline constexpr std::string_view separators = "/\\";
inline constexpr std::string_view home_variable = "LOCALAPPDATA";
#else
inline constexpr std::string_view separators = "/";
inline constexpr std::string_view home_variable = "HOME";
#endif

/// Times are in nanoseconds since 1970.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  /// Unlike `modified`, tools do not put it back. Where none is kept, it is the present.
  std::int64_t changed = 0;
  bool is_folder = false;

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

std::int64_t now();

/// Follows links. Nothing if there is no such file.
std::optional<FileStamp> stamp(const std::string& path);

/// With links resolved; empty if there is no such file.
std::string real_path(const std::string& path);

/// The file need not exist. Its parts are divided by '/'. Throws `std::system_error`.
std::string absolute_path(const std::string& path);

/// Whether writing the one would replace the other. Neither need exist. Throws `std::system_error`.
bool is_same_file(const std::string& a, const std::string& b);

/// The length of the "/", "C:/" or "//server/share/" that a path starts with; 0 if it is relative.
std::size_t root_length(std::string_view path);

/// The last part of a path.
std::string_view file_name(std::string_view path);

/// The paths that a pattern with `*` matches, sorted.
std::vector<std::string> glob(const std::string& pattern);

/// Whether a pattern with `*`, `?` and `[]` matches all of a text.
bool matches(const std::string& pattern, const std::string& text);

/// The names in a folder, less "." and "..".
std::vector<std::string> list_folder(const std::string& path);

/// The user's folder for caches; empty if there is none.
std::string cache_home();

/// Tells this user from others.
std::string user_id();

/// Makes the folder and its parents. Returns why it cannot be used, or nothing if it is this user's
/// and closed to others.
std::string make_private_folder(const std::string& path);

/// Makes the folder and its parents, with the usual permissions. Throws `std::system_error`.
void make_folders(const std::string& path);

/// Writes beside the file and renames, so that a reader sees all or nothing. The file beside it
/// ends in ".tmp". Throws `std::system_error`.
void replace_file(const std::string& path, std::string_view bytes);

void touch(const std::string& path);
bool remove_file(const std::string& path);

/// Whether writing much could get this process a fatal signal.
bool has_file_size_limit();

/// An exclusive lock that ends with its holder, however that ends. It removes its file.
class FileLock {
 public:
  /// Goes on without the lock if it cannot be had in that time, or at all.
  FileLock(std::string path, int seconds);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  [[nodiscard]] bool held() const { return descriptor_ >= 0; }

 private:
  std::string path_;
  std::intptr_t descriptor_ = -1;
  std::int64_t process_;
};

/// A new private folder, which the process that made it removes with all that is in it. What a
/// killed process left is removed when the next is made.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  /// Empty if none could be made.
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::int64_t process_;
  std::optional<FileLock> in_use_;
};

/// A file name whose contents stay in memory, so that a full disk cannot fail a write to it.
/// Windows has none that is usable.
class MemoryFile {
 public:
  explicit MemoryFile(const std::string& path);
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();  // NOLINT(performance-trivially-destructible)

  [[nodiscard]] bool usable() const { return usable_; }

 private:
  [[maybe_unused]] int descriptor_ = -1;
  bool usable_ = false;
};

}  // namespace gantry::detail::os
