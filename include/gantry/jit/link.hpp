#pragma once

#include <string>
#include <vector>

#include <gantry/jit/compile.hpp>

namespace gantry {

/// Units that do not fit together, or no nvJitLink to link them. `log()` is the linker's, if it
/// ran.
class GANTRY_API LinkError : public CompileError {
 public:
  using CompileError::CompileError;
};

/// How `link` works. Set the members that you need by name.
struct LinkOptions {
  /// If omitted, that of the current context's GPU, or of GPU 0. If stated, no driver is started.
  Arch arch = {};
  std::vector<std::string> flags = {};        ///< nvJitLink's own, such as "-maxrregcount=64"
  bool cache = true;                          ///< whether the disk cache is read and written
  std::vector<std::string> cache_paths = {};  ///< as in `CompileOptions`
};

/// Links relocatable units into one cubin, which keeps their kernels' evidence. It refuses a
/// function or a variable that two units declare differently, or that none defines. Any thread may
/// call it.
GANTRY_API Image link(const std::vector<Image>& units, const LinkOptions& options = {},
                      detail::Where where = detail::Where::current());

}  // namespace gantry
