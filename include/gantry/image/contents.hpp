#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <gantry/image/image.hpp>

// What an image declares. gantry.hpp leaves this header out, since launching needs none of it.
// Every string_view here is good for as long as its Image.

namespace gantry {

/// What a declaration says of a value beyond its size.
enum class DeclaredKind : std::uint8_t {
  unknown,    ///< `.bN`, and everything in a cubin
  integer,    ///< `.uN` and `.sN`, which PTX uses for pointers too
  floating,   ///< `.fN`
  pointer,    ///< marked `.ptr`
  reference,  ///< `.texref`, `.samplerref` and `.surfref`, which have no bytes
};

/// One parameter, as the image declares it.
struct ParameterInfo {
  std::string_view name = {};                 ///< empty in a cubin
  std::string_view type = {};                 ///< of one element, such as ".u32"; empty in a cubin
  DeclaredKind kind = DeclaredKind::unknown;  ///< what its declared type shows
  std::size_t elements = 0;  ///< of an array or a vector, which is how structs appear; else 0
  std::size_t size = 0;      ///< in bytes
  std::size_t align = 0;     ///< 0 in a cubin
  /// For the entry's own architecture. Empty for a reference, and where it depends on an
  /// architecture that Gantry does not know.
  std::optional<std::size_t> offset = {};
};

/// One kernel, as the image declares it.
struct KernelInfo {
  /// An x, a y and a z; empty if the kernel declares none.
  using Dimensions = std::optional<std::array<unsigned, 3>>;

  std::string_view name = {};                       ///< as in the file
  std::vector<ParameterInfo> parameters = {};       ///< in order
  Dimensions max_block = {};                        ///< `.maxntid`: only the product is a limit
  Dimensions required_block = {};                   ///< `.reqntid`
  Dimensions cluster = {};                          ///< `.reqnctapercluster`
  bool grid_counts_clusters = false;                ///< `.blocksareclusters`
  std::size_t line = 0;                             ///< 0 in a cubin
  std::string_view body = {};                       ///< the PTX between its braces
  std::optional<unsigned> max_cluster_blocks = {};  ///< `.maxclusterrank`
  bool needs_cluster = false;                       ///< `.explicitcluster`
};

/// One variable of the module, as the image declares it.
struct VariableInfo {
  std::string_view name = {};                 ///< as in the file
  Space space = Space::global;                ///< where it lives
  std::size_t size = 0;                       ///< in bytes
  std::string_view type = {};                 ///< of one element; empty in a cubin
  DeclaredKind kind = DeclaredKind::unknown;  ///< what its declared type shows
  std::size_t line = 0;                       ///< 0 in a cubin
  std::string_view initialiser = {};  ///< its text in PTX, its bytes in a cubin; empty if none
};

/// One loadable piece of code: a PTX file, a cubin, or one entry of a fatbin.
struct ImageEntry {
  Format format = Format::other;         ///< with `other`, the lists are empty
  Arch arch = {};                        ///< what it was compiled for
  std::optional<int> address_size = {};  ///< in bits; empty where old PTX does not declare it
  int ptx_version = 0;                   ///< 83 for `.version 8.3`; 0 in a cubin
  std::vector<KernelInfo> kernels = {};  ///< its `__global__` functions
  std::vector<VariableInfo> variables =
      {};  ///< its variables, and its texture and surface references
};

}  // namespace gantry
