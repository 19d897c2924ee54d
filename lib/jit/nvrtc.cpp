#include "jit/nvrtc.hpp"

#include <gantry/jit/compile.hpp>

#include "detail/format.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

std::vector<std::string> places_to_look() {
  if (std::string chosen = os::environment("GANTRY_NVRTC"); !chosen.empty()) return {chosen};
  std::vector<std::string> folders{""};  // the loader's own search
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    const std::string root = os::environment(variable);
    if (!root.empty()) folders.insert(folders.end(), {root + "/lib64/", root + "/lib/"});
  }
  folders.insert(folders.end(), {GANTRY_CUDA_LIBDIR "/", "/usr/local/cuda/lib64/"});
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    for (const int major : {13, 12}) paths.push_back(folder + os::nvrtc_library_name(major));
  }
  return paths;
}

os::Library open_nvrtc(Where where) {
  std::vector<std::string> reasons;
  for (const std::string& path : places_to_look()) {
    if (const auto library = os::Library::open(path, reasons.emplace_back())) return *library;
  }
  throw CompileError(
      text("no NVRTC: {}\n  install CUDA's NVRTC, and set CUDA_HOME to the toolkit or "
           "GANTRY_NVRTC to the library",
           reasons.front()),
      where);
}

Nvrtc load(Where where) {
  const os::Library library = open_nvrtc(where);
  const auto resolve = [&]<class Pointer>(Pointer& function, const char* name) {
    function = reinterpret_cast<Pointer>(library.symbol(name));
    if (function != nullptr) return;
    throw CompileError(text("{} is no usable NVRTC: it has no {}", library.path(), name), where);
  };
  Nvrtc api;
#define GANTRY_RESOLVE(name) resolve(api.name, #name);
  GANTRY_NVRTC_FUNCTIONS(GANTRY_RESOLVE)
#undef GANTRY_RESOLVE
  api.nvrtcVersion(&api.major, &api.minor);
  return api;
}

}  // namespace

Nvrtc nvrtc(Where where) {
  static const Nvrtc api = load(where);
  return api;
}

}  // namespace gantry::detail
