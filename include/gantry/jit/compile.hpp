#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gantry/image/image.hpp>

namespace gantry {

/// Source that does not compile, with the compiler's log in `what()`; or no NVRTC to compile it.
class GANTRY_API CompileError : public Error {
 public:
  using Error::Error;
};

struct CompileOptions {
  Arch arch = {};  ///< required; `Device::arch()` gives a GPU's
  Format format = Format::cubin;
  std::vector<std::string> flags = {};  ///< NVRTC's own, such as "-DN=4" or "-G"
};

/// Compiles CUDA C++ with NVRTC. It needs no GPU and starts no driver. Any thread may call it.
/// `name` is what messages call the source.
GANTRY_API Image compile(std::string_view source, const CompileOptions& options,
                         std::string_view name = "<source>",
                         detail::Where where = detail::Where::current());

/// The same for a file, beside which quoted includes are found.
GANTRY_API Image compile_file(const detail::Path& path, const CompileOptions& options,
                              detail::Where where = detail::Where::current());

}  // namespace gantry
