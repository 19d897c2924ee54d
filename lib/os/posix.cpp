#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <system_error>

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/os.hpp"

namespace gantry::detail::os {
namespace {

/// So that an endless source, such as /dev/zero, ends in an error.
constexpr std::size_t largest_read = std::size_t{1} << 31U;

struct Free {
  void operator()(char* text) const { std::free(text); }
};
using CString = std::unique_ptr<char, Free>;

struct Close {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

std::string read_all(std::FILE* file) {
  struct stat status{};
  if (file == nullptr || fstat(fileno(file), &status) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  // One byte more than the stated size, so that the first read already meets the end.
  const std::size_t size = static_cast<std::size_t>(status.st_size) + 1;
  if (size > largest_read) throw std::system_error(EFBIG, std::generic_category());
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

}  // namespace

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

std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, Close> file{std::fopen(path.c_str(), "rbe")};
  return read_all(file.get());
}

std::string read_input() { return read_all(stdin); }

std::optional<Mapping> map_file(const std::string& path, std::size_t least) {
  struct stat status{};
  // Opening a pipe only to close it would lose what is in it.
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto size = static_cast<std::size_t>(status.st_size);
  const std::unique_ptr<std::FILE, Close> file{size < least ? nullptr
                                                            : std::fopen(path.c_str(), "rbe")};
  void* start =
      file ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0) : MAP_FAILED;
  if (start == MAP_FAILED) return std::nullopt;
  return Mapping{{static_cast<const char*>(start), size},
                 {start, [size](void* at) { munmap(at, size); }}};
}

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
  const CString path{realpath(in_library ? map->l_name : "/proc/self/exe", nullptr)};
  if (!path) return "";
  const std::string_view file = path.get();
  return std::string(file.substr(0, file.rfind('/')));
}

std::optional<std::string> demangle(std::string_view name) {
  // The runtime also takes bare types: it would turn a kernel named "f" into "float".
  if (!name.starts_with("_Z")) return std::nullopt;
  const CString text{abi::__cxa_demangle(std::string(name).c_str(), nullptr, nullptr, nullptr)};
  if (!text) return std::nullopt;
  return text.get();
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

// Never libcuda.so: that may be the toolkit's stub.
std::string driver_library_name() { return "libcuda.so.1"; }

std::string dry_run_library_name() { return "libgantry_dry_run.so"; }

std::string library_name(std::string_view stem, std::string_view version) {
  return "lib" + std::string(stem) + ".so." + std::string(version);
}

std::vector<std::string> added_library_folders() {
  std::vector<std::string> folders;
  const std::string list = environment("LD_LIBRARY_PATH");
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.find(':', start), list.size());
    if (end != start) folders.push_back(list.substr(start, end - start));
    start = end + 1;
  }
  return folders;
}

std::vector<std::string> system_library_folders() {
  return {"/usr/local/cuda/lib64", "/opt/cuda/lib64", "/usr/lib/x86_64-linux-gnu",
          "/usr/lib/aarch64-linux-gnu", "/usr/lib64"};
}

}  // namespace gantry::detail::os
