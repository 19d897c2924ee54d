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
  /// Makes an empty one, to be assigned later.
  Array() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// A height of 0 makes it one-dimensional, and a depth of 0 two-dimensional.
  Array(const Context& context, detail::Count width, detail::Count height = 0,
        detail::Count depth = 0, Where where = Where::current())
      : state_(detail::allocate_array(context, detail::type_of<T>(), width.value, height.value,
                                      depth.value, where)) {}

  /// The elements in a row.
  [[nodiscard]] std::size_t width(Where where = Where::current()) const { return get(where).width; }

  /// The number of rows, which is 1 for a one-dimensional array.
  [[nodiscard]] std::size_t height(Where where = Where::current()) const { return get(where).rows; }

  /// The number of slices, which is 1 unless the array has three dimensions.
  [[nodiscard]] std::size_t depth(Where where = Where::current()) const {
    return get(where).slices;
  }

  /// The driver's handle, which this object still owns.
  [[nodiscard]] CUarray native(Where where = Where::current()) const { return get(where).native; }

  /// Copies from the host, and `from` may be reused on return. It waits for the stream if it copies
  /// more than 64 KiB, or if the stream has 4 MiB of uploads pending.
  void upload(StreamRef stream, std::span<const T> from, Where where = Where::current()) {
    detail::upload_array(get(where), stream, from.data(), from.size(), where);
  }

  /// Copies the elements to the host, and waits for the stream.
  void download(StreamRef stream, std::span<T> to, Where where = Where::current()) const {
    detail::download_array(get(where), stream, to.data(), to.size(), where);
  }

  /// Returns the elements, and waits for the stream.
  [[nodiscard]] std::vector<T> to_vector(StreamRef stream, Where where = Where::current()) const {
    std::vector<T> values(get(where).size());
    download(stream, values, where);
    return values;
  }

  /// Queues a copy from a run of as many elements, and does not wait.
  void copy_from(StreamRef stream, View<const T> from, Where where = Where::current()) {
    detail::copy_array(get(where), detail::Access::state(from), true, stream, where);
  }

  /// Queues a copy from pitched memory of the same shape, and does not wait.
  void copy_from(StreamRef stream, PitchedView<const T> from, Where where = Where::current()) {
    detail::copy_array(get(where), detail::Access::state(from), true, stream, where);
  }

  /// Queues a copy to a run of as many elements, and does not wait.
  void copy_to(StreamRef stream, View<T> to, Where where = Where::current()) const {
    detail::copy_array(get(where), detail::Access::state(to), false, stream, where);
  }

  /// Queues a copy to pitched memory of the same shape, and does not wait.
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
