#include "link/nvjitlink.hpp"

#include <gantry/jit/link.hpp>

#include "detail/format.hpp"
#include "jit/compilers/toolkit.hpp"
#include "os/files.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

/// Its header is not among those that Gantry needs to build, and its interface has not changed
/// since CUDA 12.0. Every function returns 0 for success.
struct NvJitLink {
  using Handle = struct Opaque*;
  enum Input : std::uint8_t { cubin = 1, ptx = 2, lto_ir = 3, fatbin = 4, library = 6 };

  int (*create)(Handle*, std::uint32_t, const char**);
  int (*destroy)(Handle*);
  int (*add_data)(Handle, int, const void*, std::size_t, const char*);
  int (*add_file)(Handle, int, const char*);
  int (*complete)(Handle);
  int (*cubin_size)(Handle, std::size_t*);
  int (*get_cubin)(Handle, char*);
  int (*log_size)(Handle, std::size_t*);
  int (*get_log)(Handle, char*);
};

NvJitLink load_linker(const Linker& linker, Where where) {
  std::string reason;
  const auto library = os::Library::open(linker.library, reason);
  if (!library) throw LinkError(str_format("no usable nvJitLink: {}", reason), where);
  const auto resolve = [&]<class Pointer>(Pointer& function, const char* name) {
    // The names with no version in them came with CUDA 12.3.
    void* address = library->symbol(name);
    if (address == nullptr) address = library->symbol(str_format("__{}_12_0", name).c_str());
    if (address == nullptr)
      throw LinkError(str_format("{} is no usable nvJitLink: it has no {}", linker.library, name),
                      where);
    function = reinterpret_cast<Pointer>(address);
  };
  NvJitLink api{};
  resolve(api.create, "nvJitLinkCreate");
  resolve(api.destroy, "nvJitLinkDestroy");
  resolve(api.add_data, "nvJitLinkAddData");
  resolve(api.add_file, "nvJitLinkAddFile");
  resolve(api.complete, "nvJitLinkComplete");
  resolve(api.cubin_size, "nvJitLinkGetLinkedCubinSize");
  resolve(api.get_cubin, "nvJitLinkGetLinkedCubin");
  resolve(api.log_size, "nvJitLinkGetErrorLogSize");
  resolve(api.get_log, "nvJitLinkGetErrorLog");
  return api;
}

NvJitLink::Input input_type(Unit::Kind kind) {
  switch (kind) {
    case Unit::Kind::cubin: return NvJitLink::cubin;
    case Unit::Kind::ptx: return NvJitLink::ptx;
    case Unit::Kind::lto_ir: return NvJitLink::lto_ir;
    default: return NvJitLink::fatbin;
  }
}

std::string find_device_runtime(const std::string& linker) {
  std::vector<std::string> folders = cuda_library_folders();
  const std::string beside = folder_of(linker);
  folders.insert(folders.begin(), {beside, beside + "/../lib/x64", beside + "/../../lib/x64"});
  for (const std::string& folder : folders) {
    for (const char* name : {"libcudadevrt.a", "cudadevrt.lib"}) {
      if (std::string path = str_format("{}/{}", folder, name); os::stamp(path)) return path;
    }
  }
  return "";
}

}  // namespace

Linker find_linker(int driver, Where where) {
  if (const std::string chosen = os::environment("GANTRY_NVJITLINK"); !chosen.empty()) {
    if (os::stamp(chosen)) return {chosen, 0, find_device_runtime(chosen)};
    throw LinkError(str_format("no nvJitLink: GANTRY_NVJITLINK is {}, which is not there", chosen),
                    where);
  }
  // It takes code of its own version and of earlier ones, so the newest comes first.
  std::optional<Linker> too_new;
  for (const int major : {13, 12}) {
    const std::string name = os::library_name("nvJitLink", std::to_string(major));
    std::vector<std::string> paths;
    for (const std::string& folder : cuda_library_folders())
      paths.push_back(str_format("{}/{}", folder, name));
    if (const auto loaded = os::Library::loaded(name)) paths.push_back(loaded->path());
    for (const std::string& path : paths) {
      if (!os::stamp(path)) continue;
      Linker found{os::real_path(path), major, find_device_runtime(path)};
      if (driver == 0 || major <= driver / 1000) return found;
      if (!too_new) too_new = std::move(found);
    }
  }
  if (too_new) return *too_new;
  throw LinkError(
      "no nvJitLink was found; install CUDA's, and set CUDA_HOME to the toolkit or "
      "GANTRY_NVJITLINK to the library",
      where);
}

Outcome invoke(const Linker& linker, const std::vector<Unit>& units,
               const std::vector<std::string>& libraries, const std::vector<std::string>& flags,
               Where where) {
  const NvJitLink api = load_linker(linker, where);
  std::vector<const char*> options;
  options.reserve(flags.size());
  for (const std::string& flag : flags) options.push_back(flag.c_str());
  NvJitLink::Handle handle = nullptr;
  const auto destroy = [&](NvJitLink::Handle* made) {
    if (*made != nullptr) api.destroy(made);
  };
  const std::unique_ptr<NvJitLink::Handle, decltype(destroy)> owner{&handle, destroy};

  int result = api.create(&handle, static_cast<std::uint32_t>(options.size()), options.data());
  const bool took_flags = result == 0;
  for (const Unit& unit : units) {
    const std::size_t nul = unit.kind == Unit::Kind::ptx ? 1 : 0;
    if (result == 0)
      result = api.add_data(handle, input_type(unit.kind), unit.bytes.data(),
                            unit.bytes.size() + nul, unit.name.c_str());
  }
  for (const std::string& library : libraries) {
    if (result == 0) result = api.add_file(handle, NvJitLink::library, library.c_str());
  }
  if (result == 0) result = api.complete(handle);

  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    if (handle == nullptr || get_size(handle, &size) != 0) return std::string{};
    std::string bytes(size + 1, '\0');
    bytes.resize(get(handle, bytes.data()) == 0 ? size : 0);
    return bytes;
  };
  Outcome outcome{.log = fetch(api.log_size, api.get_log)};
  outcome.log.resize(outcome.log.find_last_not_of(std::string_view{"\n\0", 2}) + 1);
  if (result == 0) outcome.code = fetch(api.cubin_size, api.get_cubin);
  outcome.ok = !outcome.code.empty();
  if (!outcome.ok && outcome.log.empty()) {
    outcome.log = took_flags
                      ? str_format("nvJitLink failed with error {}", result)
                      : str_format("nvJitLink does not take these flags: {}", join(flags, " "));
  }
  return outcome;
}

}  // namespace gantry::detail
