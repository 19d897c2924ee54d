#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <gantry/driver/buffer.hpp>

namespace gantry {

/// A part of something with up to three dimensions, in elements.
struct Box {
  std::size_t x = 0;       ///< the first column
  std::size_t y = 0;       ///< the first row
  std::size_t z = 0;       ///< the first slice
  std::size_t width = 1;   ///< how many columns
  std::size_t height = 1;  ///< how many rows
  std::size_t depth = 1;   ///< how many slices
};

namespace detail {
GANTRY_API std::size_t pitch_in_elements(const Region& region, Where where);
/// Throws `ArgumentError` if the rows overlap or their size overflows.
GANTRY_API Region checked_rows(const Region& region, Where where);
GANTRY_API Region part_of(const Region& whole, const Box& box, Where where);
GANTRY_API void copy_rows(const Region& to, const Region& from, StreamRef stream, Where where);
/// With `owns_padding`, the bytes between the rows may be written too.
GANTRY_API void fill_rows(const Region& to, bool owns_padding, StreamRef stream,
                          const void* element, Where where);
}  // namespace detail

/// Rows and slices that the device can reach. Like a `View`, it owns nothing. On the host's side of
/// a copy, rows have no padding.
template <class T>
class PitchedView {
  using Where = detail::Where;
  using Value = std::remove_const_t<T>;

 public:
  /// Views memory from elsewhere, whose slices follow each other. The context must outlive the
  /// view.
  PitchedView(const Context& context, DevicePtr<T> first, std::size_t pitch_bytes,
              std::size_t width, std::size_t height, std::size_t depth = 1,
              Where where = Where::current())
      : state_(detail::checked_rows(
            {&detail::Access::state(context).require("context", where), first.address(), sizeof(T),
             width, height, pitch_bytes, "the view", depth, height},
            where)) {}
  PitchedView(const Context&& temporary, DevicePtr<T>, std::size_t, std::size_t, std::size_t,
              std::size_t = 1) = delete;

  /// Adds const.
  template <class U>
    requires(std::is_const_v<T> && std::is_same_v<U, Value>)
  PitchedView(const PitchedView<U>& other) noexcept : state_(detail::Access::state(other)) {}

  /// The first element.
  [[nodiscard]] DevicePtr<T> ptr() const noexcept { return DevicePtr<T>{state_.address}; }

  /// The elements in a row, without its padding.
  [[nodiscard]] std::size_t width() const noexcept { return state_.width; }

  /// The rows in a slice.
  [[nodiscard]] std::size_t height() const noexcept { return state_.rows; }

  /// The number of slices.
  [[nodiscard]] std::size_t depth() const noexcept { return state_.slices; }

  /// Bytes from one row to the next.
  [[nodiscard]] std::size_t pitch_bytes() const noexcept { return state_.pitch; }

  /// A part of it. Throws `ArgumentError` if that reaches outside.
  [[nodiscard]] PitchedView view(const Box& box, Where where = Where::current()) const {
    return PitchedView{detail::part_of(state_, box, where)};
  }

  /// Copies from the host, and `from` may be reused on return. It waits for the stream if it copies
  /// more than 64 KiB, or if the stream has 4 MiB of uploads pending.
  void upload(StreamRef stream, std::span<const Value> from, Where where = Where::current()) const
    requires(!std::is_const_v<T>)
  {
    detail::upload(state_, stream, from.data(), from.size(), where);
  }

  /// Copies the elements to the host, and waits for the stream.
  void download(StreamRef stream, std::span<Value> to, Where where = Where::current()) const {
    detail::download(state_, stream, to.data(), to.size(), where);
  }

  /// Returns the elements, and waits for the stream.
  [[nodiscard]] std::vector<Value> to_vector(StreamRef stream,
                                             Where where = Where::current()) const {
    std::vector<Value> values(state_.size());
    download(stream, values, where);
    return values;
  }

  /// Queues a copy, and does not wait. The two must have the same width, height and depth, and
  /// share no element.
  void copy_from(StreamRef stream, PitchedView<const Value> from,
                 Where where = Where::current()) const
    requires(!std::is_const_v<T>)
  {
    detail::copy_rows(state_, detail::Access::state(from), stream, where);
  }

  /// Sets every element, and does not wait.
  void fill(StreamRef stream, const Value& value, Where where = Where::current()) const
    requires(!std::is_const_v<T>)
  {
    detail::fill_rows(state_, false, stream, &value, where);
  }

 private:
  friend detail::Access;
  explicit PitchedView(const detail::Region& region) noexcept : state_(region) {}

  detail::Region state_;
};

/// Lets a kernel's pointer parameter accept a pitched view. Pass its pitch separately.
template <class T>
struct ToDevice<PitchedView<T>> {
  static std::size_t size_bytes(const PitchedView<T>& view) {
    return detail::bytes_spanned(&detail::Access::state(view));
  }
  static DevicePtr<T> convert(const PitchedView<T>& view) noexcept { return view.ptr(); }
};

/// Owned, uninitialised device memory whose rows are padded as the device likes them. Slices follow
/// each other every `height()` rows. On the host's side of a copy, rows have no padding.
template <class T>
class PitchedBuffer {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  PitchedBuffer() noexcept = default;

  /// False if it holds no allocation.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// Allocates, with sizes in elements. Throws `OutOfMemoryError` if that does not fit.
  PitchedBuffer(const Context& context, detail::Count width, detail::Count height,
                detail::Count depth = 1, Where where = Where::current())
      : state_(detail::allocate_pitched(context, detail::element_size<T>(), width.value,
                                        height.value, depth.value, where)) {}

  /// The elements in a row, without its padding.
  [[nodiscard]] std::size_t width(Where where = Where::current()) const { return get(where).width; }

  /// The rows in a slice.
  [[nodiscard]] std::size_t height(Where where = Where::current()) const { return get(where).rows; }

  /// The number of slices.
  [[nodiscard]] std::size_t depth(Where where = Where::current()) const {
    return get(where).slices;
  }

  /// For copies of parts, and between buffers.
  [[nodiscard]] PitchedView<T> view(Where where = Where::current()) {
    return detail::Access::make<PitchedView<T>>(get(where));
  }

  /// The whole buffer, for reading only.
  [[nodiscard]] PitchedView<const T> view(Where where = Where::current()) const {
    return detail::Access::make<PitchedView<const T>>(get(where));
  }

  /// A part of the buffer. Throws `ArgumentError` if that reaches outside.
  [[nodiscard]] PitchedView<T> view(const Box& box, Where where = Where::current()) {
    return view(where).view(box, where);
  }

  /// A part of the buffer, for reading only.
  [[nodiscard]] PitchedView<const T> view(const Box& box, Where where = Where::current()) const {
    return view(where).view(box, where);
  }

  /// Bytes from one row to the next.
  [[nodiscard]] std::size_t pitch_bytes(Where where = Where::current()) const {
    return get(where).pitch;
  }

  /// Elements from one row to the next. Throws if that is no whole number, as for `float3`.
  [[nodiscard]] std::size_t pitch(Where where = Where::current()) const {
    return detail::pitch_in_elements(get(where), where);
  }

  /// The first element. The pointer does not keep the buffer alive.
  [[nodiscard]] DevicePtr<T> ptr(Where where = Where::current()) {
    return DevicePtr<T>{get(where).address};
  }

  /// The same, for reading only.
  [[nodiscard]] DevicePtr<const T> ptr(Where where = Where::current()) const {
    return DevicePtr<T>{get(where).address};
  }

  /// Copies from the host, and `from` may be reused on return. It waits for the stream if it copies
  /// more than 64 KiB, or if the stream has 4 MiB of uploads pending.
  void upload(StreamRef stream, std::span<const T> from, Where where = Where::current()) {
    detail::upload(get(where), stream, from.data(), from.size(), where);
  }

  /// Copies the elements to the host, and waits for the stream.
  void download(StreamRef stream, std::span<T> to, Where where = Where::current()) const {
    detail::download(get(where), stream, to.data(), to.size(), where);
  }

  /// Returns the elements, and waits for the stream.
  [[nodiscard]] std::vector<T> to_vector(StreamRef stream, Where where = Where::current()) const {
    std::vector<T> values(get(where).size());
    download(stream, values, where);
    return values;
  }

  /// Sets every element, and does not wait.
  void fill(StreamRef stream, const T& value, Where where = Where::current()) {
    detail::fill_rows(get(where), true, stream, &value, where);
  }

 private:
  friend detail::Access;
  const detail::Region& get(Where where) const { return state_.require("buffer", where); }

  detail::Unique<const detail::Region> state_;
};

/// Lets a kernel's pointer parameter accept a pitched buffer. Pass its pitch separately.
template <class T>
struct ToDevice<PitchedBuffer<T>> {
  static std::size_t size_bytes(const PitchedBuffer<T>& buffer) {
    return detail::bytes_spanned(detail::Access::state(buffer).get());
  }
  static constexpr bool takes_caller = true;
  static DevicePtr<T> convert(PitchedBuffer<T>& buffer, detail::Where where = {}) {
    return buffer.ptr(where);
  }
  static DevicePtr<T> convert(PitchedBuffer<T>&& buffer, detail::Where where = {}) {
    return buffer.ptr(where);
  }
  static DevicePtr<const T> convert(const PitchedBuffer<T>& buffer, detail::Where where = {}) {
    return buffer.ptr(where);
  }
};

}  // namespace gantry
