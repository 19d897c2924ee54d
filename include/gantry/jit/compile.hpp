#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <gantry/launch/module.hpp>

namespace gantry {

/// Source that does not compile, with the compiler's log in `what()`; or no compiler for it.
class GANTRY_API CompileError : public Error {
 public:
  /// The last `log_size` characters of the message are the compiler's log.
  explicit CompileError(const std::string& message, std::source_location where = {},
                        std::size_t log_size = 0)
      : Error(message, where), log_start_(message.size() - log_size), log_size_(log_size) {}

  /// The compiler's own words, with files and lines; empty if it did not run.
  [[nodiscard]] std::string_view log() const noexcept { return {what() + log_start_, log_size_}; }

 private:
  std::size_t log_start_;
  std::size_t log_size_;
};

/// CUDA C++ text, and the name that messages and `#include` know it by.
struct GANTRY_API Source {
  /// Copies the text and the name.
  template <class Text>
    requires std::is_convertible_v<const Text&, std::string_view>
  Source(const Text& contents, std::string_view called = "<source>")
      : text(std::string_view(contents)), name(called) {}

  /// Quoted includes are found beside the file. Throws `CompileError` if it cannot be read.
  static Source from_file(const detail::Path& path, detail::Where where = detail::Where::current());

  std::string text;  ///< the code itself
  std::string name;  ///< a file name, though no such file need exist
};

/// Which compiler `compile` uses.
enum class Compiler : std::uint8_t {
  nvrtc,  ///< runs inside the process, and takes only device code
  nvcc,   ///< slower, and needs the toolkit and a host compiler, but takes files with host code
};

/// One entry of a fatbin.
struct Output {
  Arch arch;                      ///< the GPU that it is for
  Format format = Format::cubin;  ///< a cubin, or PTX that later GPUs can load too
};

/// How `compile` works. Set the members that you need by name.
struct CompileOptions {
  /// If omitted, that of the current context's GPU, or of GPU 0. If stated, no driver is started.
  Arch arch = {};
  Format format = Format::cubin;  ///< a cubin, or PTX
  /// Searched before the toolkit's own, which need no mention.
  std::vector<std::string> include_paths = {};
  std::vector<std::string> defines = {};  ///< "N=4" or "DEBUG"
  std::vector<Source> headers = {};       ///< found by their names, before any file
  /// Templates to instantiate, such as "reduce<float, 256>". The image knows them by the same text.
  std::vector<std::string> instantiations = {};
  std::vector<std::string> flags = {};  ///< the compiler's own, such as "-G" or "--use_fast_math"
  bool cache = true;                    ///< whether the disk cache is read and written
  /// When a process compiles a second variant over the same large headers, it precompiles them.
  bool precompile_headers = true;
  Compiler compiler = Compiler::nvrtc;  ///< NVRTC, unless the file has host code too
  /// In place of `arch` and `format`: the result is a fatbin with an entry for each.
  std::vector<Output> outputs = {};
  bool relocatable = false;  ///< makes a unit for `link`
  bool lto = false;          ///< the same, but optimised together with the other units
  /// Folders that `gantry cache export` wrote. They are searched before `GANTRY_CACHE_PATH`.
  std::vector<std::string> cache_paths = {};
};

/// Compiles, or takes the result from the disk cache. The image carries the exact types
/// of its kernels and variables, which every check then uses. Any thread may call it.
GANTRY_API Image compile(const Source& source, const CompileOptions& options = {},
                         detail::Where where = detail::Where::current());

namespace detail {

GANTRY_API Module compile_module(const Context& context, const Source& source,
                                 std::string_view kernel, const CompileOptions& options,
                                 Where where);
GANTRY_API std::string device_spelling(const Type& type);
GANTRY_API std::string with_arguments(std::string_view name,
                                      std::initializer_list<std::string> arguments);

}  // namespace detail

/// Compiles for the context's GPU, links if the code is relocatable, loads, and checks. `name` may
/// be an instantiation.
template <class Sig>
[[nodiscard]] Kernel<Sig> compile_kernel(const Context& context, const Source& source,
                                         std::string_view name, const CompileOptions& options = {},
                                         detail::Where where = detail::Where::current()) {
  return detail::compile_module(context, source, name, options, where).kernel<Sig>(name, where);
}

/// The same for a kernel whose signature is known only at run time.
[[nodiscard]] inline Function compile_function(const Context& context, const Source& source,
                                               std::string_view name,
                                               const CompileOptions& options = {},
                                               detail::Where where = detail::Where::current()) {
  return detail::compile_module(context, source, name, options, where).function(name, where);
}

/// A host type as device code spells it: "const float*".
template <class T>
[[nodiscard]] std::string type_name() {
  using Bare = std::remove_const_t<T>;
  return detail::device_spelling(detail::outline_of<Bare>) + (std::is_const_v<T> ? " const" : "");
}

namespace detail {

template <class Value>
std::string argument_text(const Value& value) {
  if constexpr (std::is_same_v<Value, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_enum_v<Value>) {
    return "(" + gantry::type_name<Value>() + ")" +
           argument_text(+static_cast<std::underlying_type_t<Value>>(value));
  } else if constexpr (std::is_integral_v<Value>) {
    return std::to_string(value);
  } else {
    return std::string(value);
  }
}

}  // namespace detail

/// "reduce<float, 256>" from `instantiation<float>("reduce", 256)`. The types come first; after
/// them, integers, bools, enumerators and text.
template <class... Types, class... Values>
[[nodiscard]] std::string instantiation(std::string_view name, const Values&... values) {
  return detail::with_arguments(name, {type_name<Types>()..., detail::argument_text(values)...});
}

}  // namespace gantry
