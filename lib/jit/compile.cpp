#include <algorithm>
#include <system_error>

#include <gantry/jit/compile.hpp>

#include "detail/format.hpp"
#include "image/text.hpp"
#include "jit/nvrtc.hpp"
#include "os/os.hpp"

namespace gantry {
namespace detail {
namespace {

class Program {
 public:
  Program(const std::string& source, std::string name, Where where)
      : api_(nvrtc(where)), name_(std::move(name)), where_(where) {
    check(api_.nvrtcCreateProgram(&native_, source.c_str(), name_.c_str(), 0, nullptr, nullptr));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { api_.nvrtcDestroyProgram(&native_); }

  std::string compile(const CompileOptions& options) {
    require_supported(options.arch);
    const bool to_ptx = options.format == Format::ptx;
    const std::string target =
        "--gpu-architecture=" +
        (to_ptx ? "compute" + options.arch.name().substr(2) : options.arch.name());
    std::vector<const char*> flags{target.c_str()};
    // NVRTC's own cache lives in the driver, which it would start for that.
    if (std::pair{api_.major, api_.minor} >= std::pair{12, 9}) flags.push_back("--no-cache");
    for (const std::string& flag : options.flags) flags.push_back(flag.c_str());

    if (api_.nvrtcCompileProgram(native_, static_cast<int>(flags.size()), flags.data()) !=
        NVRTC_SUCCESS) {
      std::string log = fetch(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog);
      log.resize(log.find_last_not_of(std::string_view{"\n\0", 2}) + 1);
      throw CompileError(text("{} does not compile:\n{}", name_, log), where_);
    }
    return to_ptx ? fetch(api_.nvrtcGetPTXSize, api_.nvrtcGetPTX)
                  : fetch(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
  }

 private:
  void check(nvrtcResult result) const {
    if (result == NVRTC_SUCCESS) return;
    throw CompileError(text("compiling {}: {}", name_, api_.nvrtcGetErrorString(result)), where_);
  }

  void require_supported(Arch arch) const {
    int count = 0;
    check(api_.nvrtcGetNumSupportedArchs(&count));
    std::vector<int> numbers(static_cast<std::size_t>(count));
    check(api_.nvrtcGetSupportedArchs(numbers.data()));
    if (std::ranges::count(numbers, arch.number) != 0) return;
    std::vector<std::string> names;
    names.reserve(numbers.size());
    for (const int number : numbers) names.push_back(Arch{number}.name());
    throw CompileError(text("compiling {}: NVRTC {}.{} has no {}; it has {}", name_, api_.major,
                            api_.minor, arch.name(), listed(names)),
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
  std::string name_;
  Where where_;
  nvrtcProgram native_ = nullptr;
};

}  // namespace
}  // namespace detail

Image compile(std::string_view source, const CompileOptions& options, std::string_view name,
              detail::Where where) {
  if (options.arch.number == 0 || options.format == Format::other) {
    throw ArgumentError(
        detail::text("compiling {}: the options must state an architecture, such as "
                     "Device::arch(), and ask for a cubin or PTX",
                     name),
        where);
  }
  const std::string clean = detail::normalise_text(std::string(source));
  if (clean.find('\0') != std::string::npos) {
    throw CompileError(detail::text("{} has a NUL byte in it, so it is no CUDA source", name),
                       where);
  }
  detail::Program program{clean, std::string(name), where};
  // The image's lines are not the source's, so it must not go by the source's name.
  return Image::from_memory(program.compile(options), detail::text("<compiled {}>", name), where);
}

Image compile_file(const detail::Path& path, const CompileOptions& options, detail::Where where) {
  try {
    return compile(detail::os::read_file(path.text), options, path.text, where);
  } catch (const std::system_error& error) {
    throw CompileError(detail::text("{}: cannot read it: {}", path.text, error.code().message()),
                       where);
  }
}

}  // namespace gantry
