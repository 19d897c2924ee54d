#pragma once

#include <string>
#include <vector>

#include "image/image_state.hpp"
#include "image/linkage.hpp"

namespace gantry::detail {

/// What the linker gets of one fatbin, or of a lone PTX or cubin.
struct Unit {
  enum class Kind : std::uint8_t { cubin, ptx, lto_ir, fatbin };

  std::string name;
  Kind kind;
  std::string_view bytes;
  Arch arch;
  // What Gantry can read of it. A unit that is only LTO IR has none of these.
  const ImageEntry* entry = nullptr;
  const SourceNotes* notes = nullptr;
  std::vector<LinkSymbol> symbols = {};
};

/// The result points into the image. Throws `LinkError` if it has no code that can be linked for
/// the architecture.
std::vector<Unit> units_of(const Image& image, Arch arch, Where where);

}  // namespace gantry::detail
