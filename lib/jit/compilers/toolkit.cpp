#include "jit/compilers/toolkit.hpp"

#include <algorithm>
#include <optional>

#include <gantry/jit/compile.hpp>

#include "detail/format.hpp"
#include "os/files.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

constexpr std::string_view nvrtc_majors[] = {"13", "12"};

void add_folders_under(const std::string& root, std::vector<std::string>& folders) {
  if (root.empty()) return;
  const auto add = [&](const std::vector<std::string>& more) {
    folders.insert(folders.end(), more.begin(), more.end());
  };
  add(os::library_folders_under(root));
  for (const char* wheel : {"cu1[3-9]", "cuda_nvrtc", "cuda_runtime", "nvjitlink"}) {
    for (const std::string& pattern : os::wheel_library_patterns(root, wheel))
      add(os::glob(pattern));
  }
}

std::vector<std::string> find_libraries(Where where) {
  std::string reason;
  if (const std::string chosen = os::environment("GANTRY_NVRTC"); !chosen.empty()) {
    if (os::stamp(chosen)) return {chosen};
    if (const auto library = os::Library::open(chosen, reason)) return {library->path()};
    throw CompileError(str_format("no NVRTC: GANTRY_NVRTC is {}: {}", chosen, reason), where);
  }
  std::vector<std::string> found;
  for (const std::string_view major : nvrtc_majors) {
    // That of a host such as PyTorch, whose kernels the new ones will run beside.
    if (const auto library = os::Library::loaded(os::library_name("nvrtc", major)))
      found.push_back(library->path());
  }
  for (const std::string& folder : cuda_library_folders()) {
    for (const std::string_view major : nvrtc_majors) {
      std::string path = str_format("{}/{}", folder, os::library_name("nvrtc", major));
      if (os::stamp(path)) found.push_back(std::move(path));
    }
  }
  if (!found.empty()) return found;
  for (const std::string_view major : nvrtc_majors) {
    if (const auto library = os::Library::open(os::library_name("nvrtc", major), reason))
      return {library->path()};
  }
  throw CompileError(
      "no NVRTC was found; install CUDA's, and set CUDA_HOME to the toolkit or GANTRY_NVRTC to the "
      "library",
      where);
}

std::vector<Toolkit> find_toolkits(Where where) {
  std::vector<Toolkit> found;
  for (const std::string& path : find_libraries(where)) {
    const std::string library = os::real_path(path);
    if (std::ranges::count(found, library, &Toolkit::library) == 0)
      found.push_back({library, identity_of(library), headers_beside(library)});
  }
  return found;
}

}  // namespace

/// Headers of another version may not compile, so those beside the library come first.
std::vector<std::string> headers_beside(const std::string& library) {
  const std::string root = folder_of(folder_of(library));
  const std::string above = folder_of(root);
  std::vector<std::vector<std::string>> layouts{
      {root + "/include"},  // a toolkit, conda's targets folder, or pip's for CUDA 13
      {above + "/cuda_runtime/include", above + "/cuda_cccl/include",
       above + "/cuda_nvcc/include"},  // pip's for CUDA 12
      os::glob(root + "/targets/*/include"),
      {above + "/include"}};  // a distribution's packages, or a DLL in bin/x64
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string home = os::environment(variable); !home.empty())
      layouts.push_back({home + "/include"});
  }
  for (const std::vector<std::string>& layout : layouts) {
    const auto has_headers = [](const std::string& folder) {
      return os::stamp(folder + "/cuda_fp16.h") || os::stamp(folder + "/cub") ||
             os::stamp(folder + "/cccl");
    };
    if (std::ranges::none_of(layout, has_headers)) continue;
    std::vector<std::string> folders;
    for (const std::string& folder : layout) {
      for (const std::string& path : {folder, folder + "/cccl"}) {
        if (os::stamp(path)) folders.push_back(path);
      }
    }
    return folders;
  }
  return {};
}

std::string identity_of(const std::string& path) {
  const os::FileStamp file = os::stamp(path).value_or(os::FileStamp{});
  return str_format("{} {} {}", path, file.size, file.modified);
}

std::string folder_of(const std::string& path) {
  const std::size_t root = os::root_length(path);
  const std::size_t slash = path.find_last_of(os::separators);
  return slash == std::string::npos ? path.substr(0, root) + "."
                                    : path.substr(0, std::max(slash, root));
}

std::vector<std::string> cuda_library_folders() {
  std::vector<std::string> folders = os::added_library_folders();
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"})
    add_folders_under(os::environment(variable), folders);
  // A program that pip installed may be run without its environment being activated.
  const std::string prefix = folder_of(os::own_folder());
  if (os::stamp(prefix + "/pyvenv.cfg")) add_folders_under(prefix, folders);
  if (sizeof GANTRY_CUDA_LIBDIR > 1) folders.emplace_back(GANTRY_CUDA_LIBDIR);
  const std::vector<std::string> system = os::system_library_folders();
  folders.insert(folders.end(), system.begin(), system.end());
  return folders;
}

const std::vector<Toolkit>& toolkits(Where where) {
  static const auto& found = *new std::vector<Toolkit>{find_toolkits(where)};
  return found;
}

}  // namespace gantry::detail
