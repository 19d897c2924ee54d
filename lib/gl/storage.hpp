#pragma once

#include <string>

#include <gantry/gl/gl.hpp>

// What OpenGL itself says of an object. Its bindings are left as they were.
namespace gantry::detail {

inline constexpr unsigned gl_texture_2d = 0x0DE1;

/// Differs whenever the object has other storage in a way that GL shows.
struct GlStorage {
  std::size_t width = 0;  ///< in elements
  std::size_t height = 1;
  int format = 0;
  std::string label = {};

  friend bool operator==(const GlStorage&, const GlStorage&) = default;
};

/// Throws `ArgumentError`, with the cause, unless CUDA can use it for such elements. A name may be
/// reused for a new object, so one with no debug label gets one to tell it by.
GlStorage gl_storage_of(GlKind kind, unsigned name, const Type& element, Where where);

void set_gl_storage(GlKind kind, unsigned name, const Type& element, const GlStorage& storage,
                    Where where);

std::string gl_subject(GlKind kind, unsigned name);

}  // namespace gantry::detail
