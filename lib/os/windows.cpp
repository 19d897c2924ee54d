#include "os/windows.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>

#include "os/files.hpp"
#include "os/os.hpp"
#include "os/platform.hpp"

namespace gantry::detail::os {

std::wstring to_utf16(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(static_cast<std::size_t>(
      MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size)));
  return wide;
}

std::string to_utf8(std::wstring_view text) {
  std::string narrow(text.size() * 3, '\0');
  narrow.resize(static_cast<std::size_t>(
      WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), narrow.data(),
                          static_cast<int>(narrow.size()), nullptr, nullptr)));
  return narrow;
}

int last_errno() {
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME: return ENOENT;
    case ERROR_ACCESS_DENIED: return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE: return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME: return EINVAL;
    default: return EIO;
  }
}

OwnedHandle open_shared(const std::string& path, DWORD access, DWORD disposition, DWORD flags) {
  HANDLE file = CreateFileW(native_path(path).c_str(), access,
                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                            disposition, flags, nullptr);
  return OwnedHandle{file != INVALID_HANDLE_VALUE ? file : nullptr};
}

std::string buffer_for(std::size_t size) {
  std::string buffer;
  buffer.reserve(size);
  return buffer;
}

// Not _wfopen, which would keep others from removing the file.
File open_to_read(const std::string& path) {
  OwnedHandle handle = open_shared(path, GENERIC_READ);
  if (!handle) {
    const int error = last_errno();
    errno = error == EACCES && stamp(path).value_or(FileStamp{}).is_folder ? EISDIR : error;
    return nullptr;
  }
  const int descriptor =
      _open_osfhandle(reinterpret_cast<std::intptr_t>(handle.get()), _O_RDONLY | _O_BINARY);
  if (descriptor < 0) return nullptr;
  static_cast<void>(handle.release());  // NOLINT(bugprone-unused-return-value)
  File file{_fdopen(descriptor, "rb")};
  if (!file) _close(descriptor);
  return file;
}

std::FILE* binary_input() { return _setmode(_fileno(stdin), _O_BINARY) >= 0 ? stdin : nullptr; }

std::optional<std::uint64_t> stated_size(std::FILE* file) {
  struct _stat64 status{};
  if (_fstat64(_fileno(file), &status) != 0) return std::nullopt;
  return static_cast<std::uint64_t>(status.st_size);
}

std::optional<Mapping> map_file(const std::string& path, std::size_t least) {
  const auto status = stamp(path);
  if (!status || status->is_folder || status->size < least) return std::nullopt;
  const auto size = static_cast<std::size_t>(status->size);
  const OwnedHandle file = open_shared(path, GENERIC_READ);
  const OwnedHandle section{
      file ? CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr) : nullptr};
  void* start = section ? MapViewOfFile(section.get(), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (start == nullptr) return std::nullopt;
  return Mapping{{static_cast<const char*>(start), size},
                 {start, [](void* at) { UnmapViewOfFile(at); }}};
}

// Unlocking pages that are not locked takes them out of the working set.
void release_pages(std::string_view mapped) {
  VirtualUnlock(const_cast<char*>(mapped.data()), mapped.size());
}

std::size_t find(std::string_view data, std::string_view pattern, std::size_t from) {
  return data.find(pattern, from);
}

std::string environment(const char* name) {
  const std::wstring wide = to_utf16(name);
  return to_utf8(filled_by([&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(wide.c_str(), text, size);
  }));
}

// Not _isatty, for which NUL is a terminal.
bool is_terminal(std::FILE* stream) {
  auto* const console = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
  DWORD mode = 0;
  return GetConsoleMode(console, &mode) != 0 &&
         SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

std::int64_t process_id() { return GetCurrentProcessId(); }

}  // namespace gantry::detail::os
