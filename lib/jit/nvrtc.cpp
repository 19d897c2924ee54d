#include "jit/nvrtc.hpp"

#include <algorithm>
#include <functional>

#include "detail/format.hpp"
#include "jit/toolkit.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

Nvrtc load_nvrtc(Where where) {
  const std::string path = toolkit(where).library;
  std::string reason;
  const auto library = os::Library::open(path, reason);
  if (!library) throw CompileError(text("no usable NVRTC: {}", reason), where);
  const auto resolve = [&]<class Pointer>(Pointer& function, const char* name) {
    function = reinterpret_cast<Pointer>(library->symbol(name));
    if (function != nullptr) return;
    throw CompileError(text("{} is no usable NVRTC: it has no {}", path, name), where);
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
  os::Library::open(text("{}/{}", folder_of(path),
                         os::library_name("nvrtc-builtins", text("{}.{}", major, minor))),
                    reason);
  return api;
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
  Program(const Invocation& invocation, Where where)
      : api_(nvrtc(where)), invocation_(invocation), where_(where) {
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
        text("compiling {}: {}", invocation_.source.name, api_.nvrtcGetErrorString(result)),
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

  Nvrtc api_;
  const Invocation& invocation_;
  Where where_;
  nvrtcProgram native_ = nullptr;
};

}  // namespace

Nvrtc nvrtc(Where where) {
  static const Nvrtc api = load_nvrtc(where);
  return api;
}

std::vector<int> supported_architectures(Where where) {
  const Nvrtc api = nvrtc(where);
  int count = 0;
  api.nvrtcGetNumSupportedArchs(&count);
  std::vector<int> numbers(static_cast<std::size_t>(count));
  api.nvrtcGetSupportedArchs(numbers.data());
  std::ranges::sort(numbers);
  return numbers;
}

Outcome invoke(const Invocation& invocation, Where where) {
  return Program{invocation, where}.compile();
}

}  // namespace gantry::detail
