#pragma once

#include <gantry/abi/describe.hpp>
#include <gantry/driver/pitched_buffer.hpp>

namespace gantry {

namespace detail {

/// The sizes of an array. Its address is not that of any memory.
struct ArrayShape : Region {
  CUarray native = nullptr;
};

GANTRY_API Unique<const ArrayShape> allocate_array(const Context& context, const Type& element,
                                                   std::size_t width, std::size_t height,
                                                   std::size_t depth, Where where);
GANTRY_API void upload_array(const ArrayShape& to, StreamRef stream, const void* from,
                             std::size_t count, Where where);
GANTRY_API void download_array(const ArrayShape& from, StreamRef stream, void* to,
                               std::size_t count, Where where);
/// `other` has the array's shape, or is one run of as many elements.
GANTRY_API void copy_array(const ArrayShape& array, const Region& other, bool to_array,
                           StreamRef stream, Where where);

}  // namespace detail

/// Owned, uninitialised memory in the device's own layout, for a `Texture` or a `Surface`. `T` is
/// 1, 2 or 4 of one integer of up to 32 bits, `float` or `__half`. On the host's side of a copy,
/// rows have no padding.
template <class T>
class Array {
  using Where = detail::Where;

 public:
  Array() noexcept = default;
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// A height of 0 makes it one-dimensional, and a depth of 0 two-dimensional.
  Array(const Context& context, detail::Count width, detail::Count height = 0,
        detail::Count depth = 0, Where where = Where::current())
      : state_(detail::allocate_array(context, detail::type_of<T>(), width.value, height.value,
                                      depth.value, where)) {}

  // Each is at least 1.
  [[nodiscard]] std::size_t width(Where where = Where::current()) const { return get(where).width; }
  [[nodiscard]] std::size_t height(Where where = Where::current()) const { return get(where).rows; }
  [[nodiscard]] std::size_t depth(Where where = Where::current()) const {
    return get(where).slices;
  }
  [[nodiscard]] CUarray native(Where where = Where::current()) const { return get(where).native; }

  /// `from` may be reused on return. Above 64 KiB, that takes waiting for the stream.
  void upload(StreamRef stream, std::span<const T> from, Where where = Where::current()) {
    detail::upload_array(get(where), stream, from.data(), from.size(), where);
  }

  /// Waits for the stream.
  void download(StreamRef stream, std::span<T> to, Where where = Where::current()) const {
    detail::download_array(get(where), stream, to.data(), to.size(), where);
  }

  /// Waits for the stream.
  [[nodiscard]] std::vector<T> to_vector(StreamRef stream, Where where = Where::current()) const {
    std::vector<T> values(get(where).size());
    download(stream, values, where);
    return values;
  }

  // These do not wait.
  void copy_from(StreamRef stream, View<const T> from, Where where = Where::current()) {
    detail::copy_array(get(where), detail::Access::state(from), true, stream, where);
  }
  void copy_from(StreamRef stream, PitchedView<const T> from, Where where = Where::current()) {
    detail::copy_array(get(where), detail::Access::state(from), true, stream, where);
  }
  void copy_to(StreamRef stream, View<T> to, Where where = Where::current()) const {
    detail::copy_array(get(where), detail::Access::state(to), false, stream, where);
  }
  void copy_to(StreamRef stream, PitchedView<T> to, Where where = Where::current()) const {
    detail::copy_array(get(where), detail::Access::state(to), false, stream, where);
  }

 private:
  friend detail::Access;
  explicit Array(detail::Unique<const detail::ArrayShape> state) : state_(std::move(state)) {}

  const detail::ArrayShape& get(Where where) const { return state_.require("array", where); }

  detail::Unique<const detail::ArrayShape> state_;
};

}  // namespace gantry
