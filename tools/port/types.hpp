#pragma once

#include <cstdint>
#include <string>

#include <clang-c/Index.h>

namespace gantry::port {

struct ValueType {
  enum class Kind : std::uint8_t { other, integer, floating, pointer, record };

  /// With no qualifier of its own; empty if a variable of it cannot be declared and assigned.
  std::string spelling = {};
  Kind kind = Kind::other;
  std::size_t size = 0;
  std::size_t align = 0;
  bool is_signed = false;
  bool is_address = false;         ///< a pointer or a CUdeviceptr
  std::string full_spelling = {};  ///< which needs no `using` and no typedef
  std::size_t declared_at = 0;     ///< where in the file its name comes to be; 0 if it is built in
};

ValueType describe(CXType written);

bool is_function(CXCursorKind kind);

/// A copy; the string is disposed of.
std::string taken(CXString string);

}  // namespace gantry::port
