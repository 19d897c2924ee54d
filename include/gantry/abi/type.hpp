#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <gantry/detail/cxx20.hpp>

namespace gantry::detail {

enum class Kind : std::uint8_t {
  nothing,  ///< void, as a pointee
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  pointer,
  array,
  record,  ///< a struct whose fields are known
  opaque,  ///< any other class; also one that a field points to
};

/// Where a scalar's size on the device comes from.
enum class Width : std::uint8_t { fixed, address, device_long };

struct Field;
struct Declaration;

/// A C++ type as plain data: all that compiled code knows of a signature. Sizes are the host's.
struct Type {
  Kind kind = Kind::opaque;
  Width width = Width::fixed;
  bool is_enum = false;
  bool points_to_const = false;
  bool is_wildcard = false;  ///< it stands for whatever the kernel has of this size
  std::size_t size = 0;
  std::size_t align = 0;          ///< 0 where unknown
  std::string_view name = {};     ///< empty for pointers and arrays
  const Type* element = nullptr;  ///< of a pointer or an array
  const Field* fields = nullptr;
  std::size_t field_count = 0;
  const Declaration* declaration = nullptr;  ///< what only debug information tells
};

struct Field {
  const Type* type = nullptr;
  std::size_t offset = 0;
  std::string_view name = {};  ///< empty where the compiler or Boost.PFR cannot tell
};

/// A kernel's parameter types, in order.
using Signature = std::span<const Type* const>;

}  // namespace gantry::detail
