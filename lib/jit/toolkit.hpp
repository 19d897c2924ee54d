#pragma once

#include <string>
#include <vector>

#include <gantry/detail/where.hpp>

namespace gantry::detail {

/// An NVRTC and its headers, found without loading it: that takes longer than a hit in the cache.
struct Toolkit {
  std::string library;
  /// Differs for any other build of the library. Its own version number has no patch level.
  std::string identity;
  std::vector<std::string> include_paths;
};

/// Throws `CompileError` if there is none. A process keeps to the first that it finds.
Toolkit toolkit(Where where);

/// Where CUDA's libraries may be, in the order of the search.
std::vector<std::string> cuda_library_folders();

/// The path less its last part; "." if it has only one.
std::string folder_of(const std::string& path);

}  // namespace gantry::detail
