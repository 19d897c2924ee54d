#include <algorithm>

#include "os/files.hpp"
#include "os/os.hpp"
#include "os/platform.hpp"
#include "os/windows.hpp"

// It needs windows.h first.
#include <psapi.h>

namespace gantry::detail::os {
namespace {

std::string file_of(HMODULE module) {
  return portable_path(
      filled_by([&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); }));
}

/// The module that an address is in, which then stays loaded. Null if there is none.
HMODULE pinned_module_at(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     static_cast<const wchar_t*>(address), &module);
  return module;
}

void* exported_by(HMODULE module, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(module, name));
}

std::string loader_message(DWORD error) {
  if (error == ERROR_MOD_NOT_FOUND) return "it was not found, or a DLL that it needs was not";
  if (error == ERROR_BAD_EXE_FORMAT) return "it is no DLL for 64-bit Windows";
  return "loading it failed with Windows error " + std::to_string(error);
}

}  // namespace

std::string own_folder() {
  static const char here = 0;
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      reinterpret_cast<const wchar_t*>(&here), &module);
  const std::string file = real_path(file_of(module));
  return file.substr(0, file.rfind('/'));
}

// Windows does not tell linked libraries from others, but lists them first.
void* global_symbol(const char* name) {
  std::vector<HMODULE> modules;
  DWORD needed = 64 * sizeof(HMODULE);
  while (needed > modules.size() * sizeof(HMODULE)) {
    modules.resize(needed / sizeof(HMODULE));
    if (K32EnumProcessModules(GetCurrentProcess(), modules.data(), needed, &needed) == 0)
      return nullptr;
  }
  modules.resize(needed / sizeof(HMODULE));
  for (HMODULE module : modules) {
    void* address = exported_by(module, name);
    if (address != nullptr && pinned_module_at(address) != nullptr) return address;
  }
  return nullptr;
}

// opengl32.dll exports OpenGL 1.1, and the current context has the rest.
void* gl_function(const char* name) {
  const auto library = Library::loaded("opengl32.dll");
  if (!library) return nullptr;
  if (void* address = library->symbol(name)) return address;
  void* address =
      reinterpret_cast<void*(WINAPI*)(const char*)>(library->symbol("wglGetProcAddress"))(name);
  // Some drivers say "none" with a small number.
  const auto number = reinterpret_cast<std::intptr_t>(address);
  return number >= -1 && number <= 3 ? nullptr : address;
}

std::optional<Library> Library::open(const std::string& name, std::string& reason) {
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);  // no dialog
  // A bare name is not looked for in the current folder, which may be anyone's.
  HMODULE module =
      file_name(name) == name
          ? LoadLibraryExW(to_utf16(name).c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
          : LoadLibraryExW(native_path(name).c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  const DWORD error = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  if (module != nullptr) return Library{module};
  reason = name + ": " + loader_message(error);
  return std::nullopt;
}

std::optional<Library> Library::loaded(const std::string& name) {
  HMODULE module = nullptr;
  if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, to_utf16(name).c_str(), &module) == 0)
    return std::nullopt;
  return Library{module};
}

void* Library::symbol(const char* name) const {
  return exported_by(static_cast<HMODULE>(handle_), name);
}

std::string Library::path() const { return file_of(static_cast<HMODULE>(handle_)); }

std::string driver_library_name() { return "nvcuda.dll"; }

std::string dry_run_library_name() { return "libgantry_dry_run.dll"; }

// nvrtc64_130_0.dll, nvrtc-builtins64_130.dll, cudart64_13.dll
std::string library_name(std::string_view stem, std::string_view version) {
  std::string digits{version};
  std::erase(digits, '.');
  return std::string(stem) + "64_" + digits + (stem == "nvrtc" ? "0_0.dll" : ".dll");
}

std::vector<std::string> added_library_folders() {
  std::vector<std::string> folders = listed_in("PATH", ';');
  for (std::string& folder : folders) std::erase(folder, '"');
  return folders;
}

std::vector<std::string> system_library_folders() {
  const std::string programs = environment("ProgramFiles");
  if (programs.empty()) return {};
  std::vector<std::string> folders;
  for (const std::string& root : glob(programs + "/NVIDIA GPU Computing Toolkit/CUDA/v*")) {
    const std::vector<std::string> newer = library_folders_under(root);
    folders.insert(folders.begin(), newer.begin(), newer.end());
  }
  return folders;
}

std::vector<std::string> library_folders_under(const std::string& root) {
  return {root + "/bin/x64", root + "/bin", root + "/Library/bin/x64", root + "/Library/bin"};
}

std::vector<std::string> wheel_library_patterns(const std::string& root, const std::string& wheel) {
  const std::string folder = root + "/Lib/site-packages/nvidia/" + wheel + "/bin";
  return {folder + "/x86_64", folder};
}

}  // namespace gantry::detail::os
