#pragma once

#include <array>

#include <gantry/driver/array.hpp>

namespace gantry {

/// How a texture is read. What CUDA does not support for its memory and its type is refused.
struct Sampling {
  /// Whether a read takes the nearest texel, or blends its neighbours.
  enum class Filter : std::uint8_t { nearest, linear };

  /// What a read outside the texture gives.
  enum class Edge : std::uint8_t { clamp, border, wrap, mirror };

  Filter filter = Filter::nearest;      ///< `linear` needs values that are read as floats
  Edge edge = Edge::clamp;              ///< for every axis
  bool normalized_coordinates = false;  ///< from 0 to 1, not to the size
  bool normalized_values = false;       ///< small integers are read as floats from 0 or -1 to 1
  std::array<float, 4> border = {};     ///< the colour that `Edge::border` gives
};

namespace detail {

struct TextureState;

/// What a texture reads: an array, or memory that is one run if its pitch is 0.
struct Texels {
  const Type& element;
  const Region& region;
  CUarray array = nullptr;
  const Reference* owner = nullptr;
};

}  // namespace detail

/// An owned texture object, which a `TextureHandle` parameter accepts. It keeps an array or a
/// buffer alive, but not what a view is of. Destroying it waits for the work that is queued in its
/// context.
class GANTRY_API Texture {
  using Where = detail::Where;
  using Access = detail::Access;

 public:
  /// Makes an empty one, to be assigned later.
  Texture() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// Over an array, which it keeps alive. Throws `ArgumentError` if the sampling does not suit it.
  template <class T>
  explicit Texture(const Array<T>& array, const Sampling& sampling = {},
                   Where where = Where::current())
      : Texture({detail::type_of<T>(), Access::state(array).require("array", where),
                 array.native(where), &Access::state(array).share()},
                sampling, where) {}

  /// For `tex1Dfetch`, over a buffer that it keeps alive.
  template <class T, Memory M>
  explicit Texture(const Buffer<T, M>& buffer, const Sampling& sampling = {},
                   Where where = Where::current())
      : Texture({detail::type_of<T>(), Access::state(buffer).require("buffer", where), nullptr,
                 &Access::state(buffer).share()},
                sampling, where) {}

  /// For `tex1Dfetch`, over memory that must outlive it.
  template <class T, Memory M>
  explicit Texture(const View<T, M>& view, const Sampling& sampling = {},
                   Where where = Where::current())
      : Texture({detail::type_of<std::remove_const_t<T>>(), Access::state(view)}, sampling, where) {
  }

  /// For `tex2D`, over a buffer that it keeps alive.
  template <class T>
  explicit Texture(const PitchedBuffer<T>& buffer, const Sampling& sampling = {},
                   Where where = Where::current())
      : Texture({detail::type_of<T>(), Access::state(buffer).require("buffer", where), nullptr,
                 &Access::state(buffer).share()},
                sampling, where) {}

  /// For `tex2D`, over memory that must outlive it.
  template <class T>
  explicit Texture(const PitchedView<T>& view, const Sampling& sampling = {},
                   Where where = Where::current())
      : Texture({detail::type_of<std::remove_const_t<T>>(), Access::state(view)}, sampling, where) {
  }

  /// For a field of a struct. It is good for as long as this.
  [[nodiscard]] TextureHandle handle(Where where = Where::current()) const;

 private:
  friend Access;
  Texture(const detail::Texels& texels, const Sampling& sampling, Where where);

  detail::Unique<const detail::TextureState> state_;
};

/// An owned surface object, which a `SurfaceHandle` parameter accepts. It keeps its array alive.
/// Destroying it waits for the work that is queued in its context.
class GANTRY_API Surface {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  Surface() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// Lets kernels read and write the array.
  template <class T>
  explicit Surface(Array<T>& array, Where where = Where::current())
      : Surface(detail::Access::state(array).require("array", where),
                detail::Access::state(array).share(), where) {}

  /// For a field of a struct. It is good for as long as this.
  [[nodiscard]] SurfaceHandle handle(Where where = Where::current()) const;

 private:
  Surface(const detail::ArrayShape& array, const detail::Reference& owner, Where where);

  detail::Unique<const detail::TextureState> state_;
};

/// Lets a `TextureHandle` parameter accept a texture.
template <>
struct ToDevice<Texture> {
  static constexpr bool takes_caller = true;
  static TextureHandle convert(const Texture& texture, detail::Where where = {}) {
    return texture.handle(where);
  }
};

/// Lets a `SurfaceHandle` parameter accept a surface.
template <>
struct ToDevice<Surface> {
  static constexpr bool takes_caller = true;
  static SurfaceHandle convert(const Surface& surface, detail::Where where = {}) {
    return surface.handle(where);
  }
};

}  // namespace gantry
