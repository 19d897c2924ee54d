#include "jit/compilers/nvrtc.hpp"

#include <algorithm>
#include <clocale>
#include <functional>
#include <map>
#include <mutex>

#include "detail/format.hpp"
#include "jit/compilers/toolkit.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

Nvrtc load_nvrtc(const Toolkit& toolkit, Where where) {
  const std::string& path = toolkit.library;
  std::string reason;
  const auto library = os::Library::open(path, reason);
  if (!library) throw CompileError(str_format("no usable NVRTC: {}", reason), where);
  const auto resolve = [&]<class Pointer>(Pointer& function, const char* name) {
    function = reinterpret_cast<Pointer>(library->symbol(name));
    if (function != nullptr) return;
    throw CompileError(str_format("{} is no usable NVRTC: it has no {}", path, name), where);
  };
  Nvrtc api;
#define GANTRY_RESOLVE(name) resolve(api.name, #name);
  GANTRY_NVRTC_FUNCTIONS(GANTRY_RESOLVE)
#undef GANTRY_RESOLVE
  int major = 0;
  int minor = 0;
  api.nvrtcVersion(&major, &minor);
  api.version = (major * 1000) + (minor * 10);
  // NVRTC asks for its other half by name alone, which fails outside the loader's search.
  os::Library::open(
      str_format("{}/{}", folder_of(path),
                 os::library_name("nvrtc-builtins", str_format("{}.{}", major, minor))),
      reason);
  api.toolkit = toolkit;
  int count = 0;
  api.nvrtcGetNumSupportedArchs(&count);
  api.architectures.resize(static_cast<std::size_t>(count));
  api.nvrtcGetSupportedArchs(api.architectures.data());
  std::ranges::sort(api.architectures);
  return api;
}

/// Some NVRTCs of CUDA 12 set the process's locale. This puts it back when the last compile ends.
class LocaleKeeper {
 public:
  LocaleKeeper() {
    const std::scoped_lock lock{shared().mutex};
    if (shared().compiles++ == 0) shared().name = current();
  }
  LocaleKeeper(const LocaleKeeper&) = delete;
  LocaleKeeper& operator=(const LocaleKeeper&) = delete;
  ~LocaleKeeper() {
    const std::scoped_lock lock{shared().mutex};
    if (--shared().compiles == 0 && shared().name != current())
      static_cast<void>(std::setlocale(LC_ALL, shared().name.c_str()));
  }

 private:
  struct Saved {
    std::mutex mutex;
    std::size_t compiles = 0;
    std::string name;
  };

  static const char* current() { return std::setlocale(LC_ALL, nullptr); }
  static Saved& shared() {
    static auto& saved = *new Saved;
    return saved;
  }
};

/// How well an NVRTC suits; the best is `perfect`.
enum class Compatibility : std::uint8_t { none, too_new_for_driver, through_older_ptx, perfect };

Compatibility compatibility_of(const Nvrtc& api, Arch arch, Format format, int driver) {
  const bool has_arch = std::ranges::count(api.architectures, arch.number) != 0;
  const bool loads_ptx = driver == 0 || api.version <= driver;
  const bool loads_cubin = driver == 0 || api.version / 1000 <= driver / 1000;
  const bool loads = format == Format::ptx ? loads_ptx : loads_cubin;
  if (has_arch) return loads ? Compatibility::perfect : Compatibility::too_new_for_driver;
  const bool has_older = !api.architectures.empty() && api.architectures.front() < arch.number;
  return driver != 0 && has_older && loads_ptx ? Compatibility::through_older_ptx
                                               : Compatibility::none;
}

template <class Item, class Text>
std::vector<const char*> c_strings(const std::vector<Item>& items, Text member) {
  std::vector<const char*> pointers;
  pointers.reserve(items.size());
  for (const Item& item : items) pointers.push_back(std::invoke(member, item).c_str());
  return pointers;
}

class Program {
 public:
  Program(const Nvrtc& api, const Invocation& invocation, Where where)
      : api_(api), invocation_(invocation), where_(where) {
    const auto& [source, name] = invocation.source;
    check(api_.nvrtcCreateProgram(&native_, source.c_str(), name.c_str(),
                                  static_cast<int>(invocation.headers.size()),
                                  c_strings(invocation.headers, &Source::text).data(),
                                  c_strings(invocation.headers, &Source::name).data()));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { api_.nvrtcDestroyProgram(&native_); }

  Outcome compile() {
    for (const std::string& expression : invocation_.expressions)
      check(api_.nvrtcAddNameExpression(native_, expression.c_str()));
    auto flags = c_strings(invocation_.flags, std::identity{});
    // NVRTC's own cache lives in the driver, which it would start for that.
    if (api_.version >= 12090) flags.push_back("--no-cache");
    const nvrtcResult result =
        api_.nvrtcCompileProgram(native_, static_cast<int>(flags.size()), flags.data());

    Outcome outcome{result == NVRTC_SUCCESS,
                    fetch(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog)};
    outcome.log.resize(outcome.log.find_last_not_of(std::string_view{"\n\0", 2}) + 1);
    if (!outcome.ok) {
      if (outcome.log.empty()) outcome.log = api_.nvrtcGetErrorString(result);
      return outcome;
    }
    if (invocation_.format == Format::ptx) {
      outcome.code = fetch(api_.nvrtcGetPTXSize, api_.nvrtcGetPTX);
      outcome.code.resize(outcome.code.find_last_not_of('\0') + 1);
    } else if (invocation_.format == Format::other) {
      outcome.code = fetch(api_.nvrtcGetLTOIRSize, api_.nvrtcGetLTOIR);
    } else {
      outcome.code = fetch(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
    }
    for (const std::string& expression : invocation_.expressions) {
      const char* symbol = nullptr;
      check(api_.nvrtcGetLoweredName(native_, expression.c_str(), &symbol));
      outcome.symbols.emplace_back(symbol);
    }
    return outcome;
  }

 private:
  void check(nvrtcResult result) const {
    if (result == NVRTC_SUCCESS) return;
    throw CompileError(
        str_format("compiling {}: {}", invocation_.source.name, api_.nvrtcGetErrorString(result)),
        where_);
  }

  template <class Size, class Get>
  std::string fetch(Size get_size, Get get) const {
    std::size_t size = 0;
    check(get_size(native_, &size));
    std::string bytes(size, '\0');
    check(get(native_, bytes.data()));
    return bytes;
  }

  const Nvrtc& api_;
  const Invocation& invocation_;
  Where where_;
  nvrtcProgram native_ = nullptr;
};

}  // namespace

const Nvrtc& nvrtc(const Toolkit& toolkit, Where where) {
  static auto& mutex = *new std::mutex;
  static auto& loaded = *new std::map<std::string, Nvrtc>;
  const std::scoped_lock lock{mutex};
  if (const auto found = loaded.find(toolkit.library); found != loaded.end()) return found->second;
  return loaded.emplace(toolkit.library, load_nvrtc(toolkit, where)).first->second;
}

const Nvrtc& choose_nvrtc(Arch arch, Format format, int driver, Where where) {
  const Nvrtc* best = nullptr;
  for (const Toolkit& candidate : toolkits(where)) {
    try {
      const Nvrtc& api = nvrtc(candidate, where);
      const Compatibility fit = compatibility_of(api, arch, format, driver);
      if (fit == Compatibility::perfect) return api;
      if (best == nullptr || fit > compatibility_of(*best, arch, format, driver)) best = &api;
    } catch (const CompileError&) {
      continue;  // if none loads, the first is tried again below, for its error
    }
  }
  return best != nullptr ? *best : nvrtc(toolkit(where), where);
}

Outcome invoke(const Nvrtc& api, const Invocation& invocation, Where where) {
  const LocaleKeeper locale;
  return Program{api, invocation, where}.compile();
}

}  // namespace gantry::detail
