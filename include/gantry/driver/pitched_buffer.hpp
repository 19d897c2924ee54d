#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <gantry/driver/buffer.hpp>

namespace gantry {

namespace detail {
GANTRY_API std::size_t pitch_in_elements(const Region& region, Where where);
}

/// Owned, uninitialised device memory whose rows are padded as the device likes them. Slices follow
/// each other every `height()` rows. On the host's side of a copy, rows have no padding.
template <class T>
class PitchedBuffer {
  using Where = detail::Where;

 public:
  PitchedBuffer(const Context& context, std::size_t width, std::size_t height,
                std::size_t depth = 1, Where where = Where::current())
      : state_(detail::allocate_pitched(context, detail::element_size<T>(), width, height, depth,
                                        where)),
        height_(height),
        depth_(depth) {}

  [[nodiscard]] std::size_t width(Where where = Where::current()) const { return get(where).width; }
  [[nodiscard]] std::size_t height() const noexcept { return height_; }
  [[nodiscard]] std::size_t depth() const noexcept { return depth_; }

  /// Bytes from one row to the next.
  [[nodiscard]] std::size_t pitch_bytes(Where where = Where::current()) const {
    return get(where).pitch;
  }

  /// Elements from one row to the next. Throws if that is no whole number, as for `float3`.
  [[nodiscard]] std::size_t pitch(Where where = Where::current()) const {
    return detail::pitch_in_elements(get(where), where);
  }

  [[nodiscard]] DevicePtr<T> ptr(Where where = Where::current()) {
    return DevicePtr<T>{get(where).address};
  }
  [[nodiscard]] DevicePtr<const T> ptr(Where where = Where::current()) const {
    return DevicePtr<T>{get(where).address};
  }

  /// `from` may be reused on return. Above 64 KiB, that takes waiting for the stream.
  void upload(StreamRef stream, std::span<const T> from, Where where = Where::current()) {
    detail::upload(get(where), stream, from.data(), from.size(), where);
  }

  /// Waits for the stream.
  void download(StreamRef stream, std::span<T> to, Where where = Where::current()) const {
    detail::download(get(where), stream, to.data(), to.size(), where);
  }

  /// Waits for the stream.
  [[nodiscard]] std::vector<T> to_vector(StreamRef stream, Where where = Where::current()) const {
    std::vector<T> values(get(where).size());
    download(stream, values, where);
    return values;
  }

 private:
  const detail::Region& get(Where where) const { return state_.require("buffer", where); }

  detail::Unique<const detail::Region> state_;
  std::size_t height_;
  std::size_t depth_;
};

template <class T>
struct ToDevice<PitchedBuffer<T>> {
  static DevicePtr<T> convert(PitchedBuffer<T>& buffer) { return buffer.ptr({}); }
  static DevicePtr<T> convert(PitchedBuffer<T>&& buffer) { return buffer.ptr({}); }
  static DevicePtr<const T> convert(const PitchedBuffer<T>& buffer) { return buffer.ptr({}); }
};

}  // namespace gantry
