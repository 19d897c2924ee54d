#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "os/files.hpp"
#include "os/os.hpp"
#include "os/platform.hpp"
#include "os/windows.hpp"

namespace gantry::detail::os {
namespace {

constexpr DWORD pause_in_milliseconds = 5;

/// From hundreds of nanoseconds since 1601. Times before 1970 or after 2255 are cut off.
std::int64_t since_1970(std::int64_t ticks) {
  constexpr std::int64_t epoch = 116'444'736'000'000'000;
  return (std::clamp<std::int64_t>(ticks, epoch, epoch + (90'000'000 * second)) - epoch) * 100;
}

std::uint64_t joined(DWORD high, DWORD low) { return (std::uint64_t{high} << 32U) | low; }

/// Neither a pipe nor NUL, which merely opening may use up.
bool is_device(const std::string& path) { return native_path(path).starts_with(LR"(\\.\)"); }

/// FAT keeps no time of change, and the file numbers of ReFS do not fit in 64 bits.
bool is_on_ntfs(HANDLE file) {
  std::array<wchar_t, MAX_PATH + 1> name{};
  return GetVolumeInformationByHandleW(file, nullptr, 0, nullptr, nullptr, nullptr, name.data(),
                                       static_cast<DWORD>(name.size())) != 0 &&
         std::wstring_view{name.data()} == L"NTFS";
}

/// Returns the error, or 0.
int write_whole(const std::string& path, DWORD disposition, std::string_view bytes) {
  const OwnedHandle file = open_shared(path, GENERIC_WRITE, disposition);
  if (!file) return last_errno();
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    const auto size = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1U << 24U));
    if (WriteFile(file.get(), bytes.data(), size, &written, nullptr) == 0) return last_errno();
  }
  return 0;
}

/// A file cannot be replaced while it is open, as it briefly is in a reader or a virus scanner.
int rename_with_retries(const std::string& from, const std::string& to) {
  for (const std::int64_t end = now() + second;; Sleep(pause_in_milliseconds)) {
    if (MoveFileExW(native_path(from).c_str(), native_path(to).c_str(),
                    MOVEFILE_REPLACE_EXISTING) != 0)
      return 0;
    const int error = last_errno();
    if ((error != EACCES && error != EBUSY) || now() >= end) return error;
  }
}

}  // namespace

// The coarse clock is the one that files are stamped by.
std::int64_t now() {
  FILETIME time{};
  GetSystemTimeAsFileTime(&time);
  return since_1970(static_cast<std::int64_t>(joined(time.dwHighDateTime, time.dwLowDateTime)));
}

std::optional<FileStamp> stamp(const std::string& path) {
  if (is_device(path)) return std::nullopt;
  const OwnedHandle file =
      open_shared(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (!file) return std::nullopt;
  BY_HANDLE_FILE_INFORMATION identity{};
  FILE_BASIC_INFO times{};
  const bool is_reliable =
      GetFileInformationByHandle(file.get(), &identity) != 0 &&
      GetFileInformationByHandleEx(file.get(), FileBasicInfo, &times, sizeof times) != 0 &&
      times.ChangeTime.QuadPart != 0 && is_on_ntfs(file.get());
  return FileStamp{identity.dwVolumeSerialNumber,
                   joined(identity.nFileIndexHigh, identity.nFileIndexLow),
                   joined(identity.nFileSizeHigh, identity.nFileSizeLow),
                   since_1970(times.LastWriteTime.QuadPart),
                   is_reliable ? since_1970(times.ChangeTime.QuadPart) : now(),
                   (identity.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0};
}

void replace_file(const std::string& path, std::string_view bytes) {
  // A rename would put a file in place of a link, a pipe or a device.
  int error = 0;
  if (is_device(path)) {
    error = write_whole(path, OPEN_EXISTING, bytes);
  } else if (const DWORD kind = GetFileAttributesW(native_path(path).c_str());
             kind != INVALID_FILE_ATTRIBUTES &&
             (kind & (FILE_ATTRIBUTE_REPARSE_POINT | FILE_ATTRIBUTE_DIRECTORY)) != 0) {
    error =
        (kind & FILE_ATTRIBUTE_DIRECTORY) != 0 ? EISDIR : write_whole(path, CREATE_ALWAYS, bytes);
  } else {
    const std::string draft = temporary_name_for(path);
    error = write_whole(draft, CREATE_NEW, bytes);
    if (error == 0) error = rename_with_retries(draft, path);
    if (error != 0) remove_file(draft);
  }
  if (error != 0) throw std::system_error(error, std::generic_category());
}

void touch(const std::string& path) {
  FILETIME time{};
  GetSystemTimeAsFileTime(&time);
  if (const OwnedHandle file = open_shared(path, FILE_WRITE_ATTRIBUTES))
    SetFileTime(file.get(), nullptr, &time, &time);
}

bool has_file_size_limit() { return false; }

// The lock is the file's only handle, and the system removes the file when that is closed.
FileLock::FileLock(std::string path, int seconds) : path_(std::move(path)), process_(process_id()) {
  const std::int64_t end = now() + (seconds * second);
  for (int denials = 0;; Sleep(pause_in_milliseconds)) {
    HANDLE file = CreateFileW(native_path(path_).c_str(), GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS,
                              FILE_FLAG_DELETE_ON_CLOSE, nullptr);
    if (file != INVALID_HANDLE_VALUE) {
      descriptor_ = reinterpret_cast<std::intptr_t>(file);
      return;
    }
    // Access is also denied for the moment in which the last holder's file goes.
    const int error = last_errno();
    const bool busy = error == EBUSY || (error == EACCES && ++denials < 50);
    if (!busy || now() >= end) return;
  }
}

FileLock::~FileLock() {
  if (held()) CloseHandle(reinterpret_cast<HANDLE>(descriptor_));
}

MemoryFile::MemoryFile(const std::string& /*path*/) {}

MemoryFile::~MemoryFile() = default;

}  // namespace gantry::detail::os
