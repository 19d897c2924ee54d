#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/os.hpp"
#include "os/platform.hpp"

namespace gantry::detail::os {

std::string buffer_for(std::size_t size) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  std::string buffer;
  buffer.reserve(size);
  void* start = buffer.data();
  if (std::align(huge_page, huge_page, start, size) != nullptr) {
    madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);  // only advice
  }
  return buffer;
}

File open_to_read(const std::string& path) { return File{std::fopen(path.c_str(), "rbe")}; }

std::FILE* binary_input() { return stdin; }

std::optional<std::uint64_t> stated_size(std::FILE* file) {
  struct stat status{};
  if (fstat(fileno(file), &status) != 0) return std::nullopt;
  return static_cast<std::uint64_t>(status.st_size);
}

std::optional<Mapping> map_file(const std::string& path, std::size_t least) {
  struct stat status{};
  // Opening a pipe only to close it would lose what is in it.
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto size = static_cast<std::size_t>(status.st_size);
  const File file = size < least ? nullptr : open_to_read(path);
  void* start =
      file ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0) : MAP_FAILED;
  if (start == MAP_FAILED) return std::nullopt;
  return Mapping{{static_cast<const char*>(start), size},
                 {start, [size](void* at) { munmap(at, size); }}};
}  // NOLINT(clang-analyzer-unix.Stream): File closes it

void release_pages(std::string_view mapped) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::size_t before = reinterpret_cast<std::uintptr_t>(mapped.data()) % page;
  madvise(const_cast<char*>(mapped.data() - before), before + mapped.size(), MADV_DONTNEED);
}

std::size_t find(std::string_view data, std::string_view pattern, std::size_t from) {
  if (from > data.size()) return std::string_view::npos;
  const void* found =
      memmem(data.data() + from, data.size() - from, pattern.data(), pattern.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - data.data());
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

std::int64_t process_id() { return getpid(); }

std::string own_folder() {
  Dl_info info{};
  link_map* map = nullptr;
  const bool found = dladdr1(reinterpret_cast<void*>(&own_folder), &info,
                             reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) != 0;
  // The loader has no name for the main program.
  const bool in_library = found && map->l_name[0] != '\0';
  std::error_code ignored;
  const char* file = in_library ? map->l_name : "/proc/self/exe";
  return std::filesystem::canonical(file, ignored).parent_path().string();
}

void* global_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name); }

std::optional<Library> Library::open(const std::string& name, std::string& reason) {
  if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return Library{handle};
  reason = dlerror();
  return std::nullopt;
}

std::optional<Library> Library::loaded(const std::string& name) {
  if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return Library{handle};
  return std::nullopt;
}

void* Library::symbol(const char* name) const { return dlsym(handle_, name); }

std::string Library::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

void* gl_function(const char* name) {
  constexpr std::pair<const char*, const char*> loaders[] = {
      {"libEGL.so.1", "eglGetProcAddress"},
      {"libGLX.so.0", "glXGetProcAddressARB"},
      {"libGL.so.1", "glXGetProcAddressARB"}};
  for (const auto& [file, finder] : loaders) {
    if (const auto library = Library::loaded(file))
      return reinterpret_cast<void* (*)(const char*)>(library->symbol(finder))(name);
  }
  return nullptr;
}

// Never libcuda.so: that may be the toolkit's stub.
std::string driver_library_name() { return "libcuda.so.1"; }

std::string dry_run_library_name() { return "libgantry_dry_run.so"; }

std::string library_name(std::string_view stem, std::string_view version) {
  return "lib" + std::string(stem) + ".so." + std::string(version);
}

std::vector<std::string> added_library_folders() { return listed_in("LD_LIBRARY_PATH", ':'); }

std::vector<std::string> system_library_folders() {
  return {"/usr/local/cuda/lib64", "/opt/cuda/lib64", "/usr/lib/x86_64-linux-gnu",
          "/usr/lib/aarch64-linux-gnu", "/usr/lib64"};
}

std::vector<std::string> library_folders_under(const std::string& root) {
  return {root + "/lib64", root + "/lib"};
}

std::vector<std::string> wheel_library_patterns(const std::string& root, const std::string& wheel) {
  return {root + "/lib/python3*/site-packages/nvidia/" + wheel + "/lib"};
}

}  // namespace gantry::detail::os
