#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <gantry/abi/abi.hpp>
#include <gantry/abi/type.hpp>

namespace gantry::detail {

constexpr std::size_t align_up(std::size_t offset, std::size_t align) {
  return align <= 1 ? offset : (offset + align - 1) / align * align;
}

constexpr std::size_t pointer_size(Abi abi) {
  return abi == Abi::lp64 || abi == Abi::llp64 ? 8 : 4;
}

/// The size of a scalar or a pointer on the device.
std::size_t scalar_size(const Type& type, Abi abi);

/// Where a type's bytes lie on the device.
struct Layout {
  std::size_t size = 0;
  std::size_t align = 0;
  /// What clang raises a struct parameter's alignment to: that of its widest scalar, if each one
  /// happens to lie at a multiple of its size.
  std::size_t natural_align = 1;
  std::size_t offset = 0;          ///< within the enclosing struct
  std::vector<Layout> parts = {};  ///< one for each field; one for all of an array's elements
  std::string obstacle = {};       ///< why the layout cannot be derived; then nothing else holds
};

struct Leaf {
  const Type* type;
  std::string path;  ///< ".rows[2].x"
};

/// The scalar that is exactly these bytes, or the opaque class or array of bytes that they lie in.
std::optional<Leaf> leaf_at(const Type& type, const Layout& layout, std::size_t offset,
                            std::size_t size);

/// The layout of a kernel parameter or a module variable.
Layout layout_of(const Type& type, Abi abi);

}  // namespace gantry::detail
