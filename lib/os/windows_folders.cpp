#include <cerrno>
#include <random>
#include <system_error>

#include "os/files.hpp"
#include "os/os.hpp"
#include "os/platform.hpp"
#include "os/windows.hpp"

// These need windows.h first.
#include <aclapi.h>
#include <sddl.h>

namespace gantry::detail::os {
namespace {

using LocalMemory = std::unique_ptr<void, decltype(&LocalFree)>;

std::string sid_text(PSID sid) {
  wchar_t* text = nullptr;
  if (ConvertSidToStringSidW(sid, &text) == 0) return "";
  const LocalMemory owner{text, LocalFree};
  return to_utf8(text);
}

/// This user, or one that can take any file anyway. What an elevated process makes is theirs.
bool is_trusted(PSID sid) {
  for (const auto kind : {WinLocalSystemSid, WinBuiltinAdministratorsSid, WinCreatorOwnerSid,
                          WinCreatorOwnerRightsSid}) {
    if (IsWellKnownSid(sid, kind) != 0) return true;
  }
  const std::string user = user_id();
  return !user.empty() && sid_text(sid) == user;
}

bool lets_others_write(PACL rules) {
  constexpr DWORD writing = FILE_ADD_FILE | FILE_ADD_SUBDIRECTORY | FILE_DELETE_CHILD | DELETE |
                            WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
  if (rules == nullptr) return true;
  for (DWORD i = 0; i < rules->AceCount; ++i) {
    void* entry = nullptr;
    if (GetAce(rules, i, &entry) == 0) return true;
    auto* rule = static_cast<ACCESS_ALLOWED_ACE*>(entry);
    if (rule->Header.AceType == ACCESS_DENIED_ACE_TYPE || (rule->Mask & writing) == 0) continue;
    if (rule->Header.AceType != ACCESS_ALLOWED_ACE_TYPE || !is_trusted(&rule->SidStart))
      return true;
  }
  return false;
}

enum class Privacy : std::uint8_t { foreign, open, closed };

Privacy privacy_of(const std::string& path) {
  const std::wstring name = native_path(path);
  const DWORD kind = GetFileAttributesW(name.c_str());
  if ((kind & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) !=
      FILE_ATTRIBUTE_DIRECTORY)
    return Privacy::foreign;
  PSID owner = nullptr;
  PACL rules = nullptr;
  PSECURITY_DESCRIPTOR whole = nullptr;
  if (GetNamedSecurityInfoW(name.c_str(), SE_FILE_OBJECT,
                            OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner, nullptr,
                            &rules, nullptr, &whole) != ERROR_SUCCESS)
    return Privacy::foreign;
  const LocalMemory memory{whole, LocalFree};
  if (owner == nullptr || !is_trusted(owner)) return Privacy::foreign;
  return lets_others_write(rules) ? Privacy::open : Privacy::closed;
}

/// It inherits no rights, and passes its own on. Returns the error, or 0.
int make_closed_folder(const std::string& path) {
  const std::wstring rules = to_utf16("D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;" + user_id() + ")");
  SECURITY_ATTRIBUTES attributes{sizeof attributes, nullptr, FALSE};
  if (ConvertStringSecurityDescriptorToSecurityDescriptorW(
          rules.c_str(), SDDL_REVISION_1, &attributes.lpSecurityDescriptor, nullptr) == 0)
    return last_errno();
  const LocalMemory memory{attributes.lpSecurityDescriptor, LocalFree};
  return CreateDirectoryW(native_path(path).c_str(), &attributes) != 0 ? 0 : last_errno();
}

}  // namespace

// Given a long path, MinGW's std::filesystem::directory_iterator lists the current folder instead.
std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  WIN32_FIND_DATAW entry{};
  HANDLE search = path.empty() ? INVALID_HANDLE_VALUE
                               : FindFirstFileW(native_path(path + "/*").c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return names;
  const std::unique_ptr<void, decltype(&FindClose)> owner{search, FindClose};
  do {
    std::string name = to_utf8(entry.cFileName);
    if (name != "." && name != "..") names.push_back(std::move(name));
  } while (FindNextFileW(search, &entry) != 0);
  return names;
}

std::string cache_home() { return portable_path(to_utf16(environment("LOCALAPPDATA"))); }

std::string temporary_home() {
  std::string path =
      portable_path(filled_by([](wchar_t* text, DWORD size) { return GetTempPathW(size, text); }));
  if (path.ends_with('/')) path.pop_back();
  return path;
}

std::string user_id() {
  HANDLE token = nullptr;
  if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) == 0) return "";
  const OwnedHandle owner{token};
  struct {
    TOKEN_USER user;
    BYTE sid[SECURITY_MAX_SID_SIZE];
  } answer{};
  DWORD size = 0;
  if (GetTokenInformation(token, TokenUser, &answer, sizeof answer, &size) == 0) return "";
  return sid_text(answer.user.User.Sid);
}

std::string make_private_folder(const std::string& path) {
  if (!stamp(path)) {
    for (std::size_t end = root_length(path);
         (end = path.find_first_of(separators, end + 1)) != std::string::npos;) {
      make_closed_folder(path.substr(0, end));
    }
    if (const int error = make_closed_folder(path); error != 0 && error != EEXIST)
      return std::generic_category().message(error);
  }
  const Privacy privacy = privacy_of(path);
  if (privacy == Privacy::foreign) return "it is not a folder of this user's";
  return privacy == Privacy::open ? "other users can write to it" : "";
}

bool is_own_folder(const std::string& path) { return privacy_of(path) != Privacy::foreign; }

std::string make_unique_folder(const std::string& prefix) {
  constexpr std::string_view letters = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::random_device random;
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::string path = prefix;
    for (int i = 0; i < 6; ++i) path += letters[random() % letters.size()];
    const int error = make_closed_folder(path);
    if (error != EEXIST) return error == 0 ? path : "";
  }
  return "";
}

}  // namespace gantry::detail::os
