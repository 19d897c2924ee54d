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

/// In the order of the search, which a process makes once. Throws `CompileError` if there is none.
const std::vector<Toolkit>& toolkits(Where where);

/// The first of those.
inline const Toolkit& toolkit(Where where) { return toolkits(where).front(); }

/// The folders of a toolkit's headers, given a library or a program of it.
std::vector<std::string> headers_beside(const std::string& library);

/// Differs for any other build of a library or a program. It has no inode in it: the nodes of a
/// cluster may each have a copy, and share the cache.
std::string identity_of(const std::string& path);

/// Where CUDA's libraries may be, in the order of the search.
std::vector<std::string> cuda_library_folders();

/// The path less its last part; "." if it has only one.
std::string folder_of(const std::string& path);

}  // namespace gantry::detail
