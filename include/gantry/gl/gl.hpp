#pragma once

#include <gantry/driver/array.hpp>

// OpenGL's buffers and textures as CUDA memory. Link gantry::gl. It needs no GL header or library:
// an object is its GL name. Every call, and every destructor, needs the GL context to be current.
namespace gantry {

namespace detail {

class GlObject;

enum class GlKind : std::uint8_t { buffer, texture };

GANTRY_API Unique<const GlObject> register_gl(const Context& context, GlKind kind, unsigned name,
                                              const Type& element, Where where);
GANTRY_API void resize_gl(const Unique<const GlObject>& object, std::size_t width,
                          std::size_t height, Where where);
/// It is unmapped when the result goes.
GANTRY_API Unique<const ArrayShape> map_gl(const Unique<const GlObject>& object,
                                           const Stream& stream, Where where);

}  // namespace detail

namespace gl {

/// A buffer while CUDA has it. A kernel's pointer parameter accepts it. Its end gives the buffer
/// back to GL, in the order of the stream that it was mapped on.
template <class T>
class Mapping {
 public:
  /// Makes an empty one, to be assigned later.
  Mapping() noexcept = default;

  /// False if nothing is mapped.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// The buffer's elements, which CUDA may use only while this mapping lives.
  [[nodiscard]] View<T> view(detail::Where where = detail::Where::current()) const {
    const detail::Region& region = state_.require("mapping", where);
    return detail::Access::make<View<T>>(region);
  }

  /// 0 if nothing is mapped.
  [[nodiscard]] std::size_t size() const noexcept {
    return state_.get() != nullptr ? state_.get()->width : 0;
  }

 private:
  friend detail::Access;
  explicit Mapping(detail::Unique<const detail::ArrayShape> state) : state_(std::move(state)) {}

  detail::Unique<const detail::ArrayShape> state_;
};

/// A registered buffer object. It does not own that, and unregisters it when it goes.
template <class T>
class Buffer {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  Buffer() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// Registers the buffer object that has this GL name.
  Buffer(const Context& context, unsigned name, Where where = Where::current())
      : state_(detail::register_gl(context, detail::GlKind::buffer, name, detail::type_of<T>(),
                                   where)) {}

  /// If GL's buffer has been resized or made again since, it is registered again; if deleted, this
  /// throws.
  [[nodiscard]] Mapping<T> map(const Stream& stream, Where where = Where::current()) {
    return detail::Access::make<Mapping<T>>(detail::map_gl(state_, stream, where));
  }

  /// Gives it new, uninitialised storage.
  void resize(std::size_t count, Where where = Where::current()) {
    detail::resize_gl(state_, count, 1, where);
  }

 private:
  detail::Unique<const detail::GlObject> state_;
};

/// Level 0 of a registered `GL_TEXTURE_2D`. It does not own that, and unregisters it when it goes.
template <class T>
class Texture {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  Texture() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// Registers the texture that has this GL name. Its internal format must suit `T`.
  Texture(const Context& context, unsigned name, Where where = Where::current())
      : state_(detail::register_gl(context, detail::GlKind::texture, name, detail::type_of<T>(),
                                   where)) {}

  /// It is mapped until the array, and any texture or surface over that, has gone. A stale
  /// registration is treated as a buffer's is.
  [[nodiscard]] Array<T> map(const Stream& stream, Where where = Where::current()) {
    return detail::Access::make<Array<T>>(detail::map_gl(state_, stream, where));
  }

  /// Gives it new, uninitialised storage.
  void resize(std::size_t width, std::size_t height, Where where = Where::current()) {
    detail::resize_gl(state_, width, height, where);
  }

 private:
  detail::Unique<const detail::GlObject> state_;
};

}  // namespace gl

/// Lets a kernel's pointer parameter accept a mapped buffer.
template <class T>
struct ToDevice<gl::Mapping<T>> {
  static std::size_t size_bytes(const gl::Mapping<T>& mapping) {
    return mapping.size() * sizeof(T);
  }
  static constexpr bool takes_caller = true;
  static DevicePtr<T> convert(const gl::Mapping<T>& mapping, detail::Where where = {}) {
    return mapping.view(where).ptr();
  }
};

}  // namespace gantry
