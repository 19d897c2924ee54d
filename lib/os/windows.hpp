#pragma once

#include <memory>
#include <string>
#include <string_view>

#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

// What the files for Windows share.

namespace gantry::detail::os {

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

/// A path as the wide API takes it: absolute, and marked if it is long. Empty if it is no path.
std::wstring native_path(const std::string& path);

/// The reverse, with '/' between the parts.
std::string portable_path(std::wstring_view path);

/// Calls a function that fills a buffer and returns the length, or at least the buffer's size if
/// that is too small. Empty if it fails.
template <class Fill>
std::wstring filled_by(Fill fill) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(text.size() * 2)) {
    const DWORD length = fill(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) return text.substr(0, length);
  }
}

struct CloseWindowsHandle {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using OwnedHandle = std::unique_ptr<void, CloseWindowsHandle>;

/// Null on failure. Others may go on to write, rename or remove the file.
OwnedHandle open_shared(const std::string& path, DWORD access, DWORD disposition = OPEN_EXISTING,
                        DWORD flags = 0);

/// The nearest `errno` to `GetLastError()`, so that messages are those of other platforms.
int last_errno();

}  // namespace gantry::detail::os
