#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include <gantry/driver/view.hpp>

namespace gantry {

/// Owned, uninitialised memory. A const buffer is `const T*` to a kernel. Destroying one waits for
/// the work that is queued in its context. For the copies, see `View`.
template <class T, Memory M = Memory::device>
class Buffer {
  using Where = detail::Where;

 public:
  Buffer() noexcept = default;
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  Buffer(const Context& context, detail::Count count, Where where = Where::current())
      : state_(detail::allocate(context, M, detail::element_size<T>(), count.value, where)) {}

  /// From a pool, in the stream's order. Destroying it does not wait: it is freed in that order
  /// too, as a call on the stream. So make the stream wait for any other that has used it.
  Buffer(const Stream& stream, detail::Count count, Where where = Where::current())
    requires(M == Memory::device)
      : state_(detail::allocate_on(stream, detail::element_size<T>(), count.value, where)) {}

  /// A buffer of the stream's context, not from the pool, with an `upload` of the values queued.
  [[nodiscard]] static Buffer from_host(const Stream& stream, std::span<const T> values,
                                        Where where = Where::current()) {
    Buffer buffer{stream.context(where), values.size(), where};
    buffer.upload({stream, where}, values, where);
    return buffer;
  }
  [[nodiscard]] static Buffer from_host(const Stream& stream, std::initializer_list<T> values,
                                        Where where = Where::current()) {
    return from_host(stream, std::span<const T>{values.begin(), values.size()}, where);
  }

  /// Page-locks memory of your own, which must outlive the buffer. Destroying it waits for the
  /// context's queued work, and then unlocks the memory.
  [[nodiscard]] static Buffer register_host(const Context& context, std::span<T> memory,
                                            Where where = Where::current())
    requires(M == Memory::pinned)
  {
    Buffer buffer;
    buffer.state_ = detail::register_host(context, memory.data(), detail::element_size<T>(),
                                          memory.size(), where);
    return buffer;
  }

  /// Moves to new memory of the same kind, and keeps as many elements as fit; any others are
  /// uninitialised. Pointers and views into the old memory dangle. It waits as destroying the
  /// buffer would, and for the stream unless the buffer is from that stream's pool. With no
  /// allocation yet, it makes one in the stream's context. If it throws, nothing has changed.
  void resize(const Stream& stream, detail::Count count, Where where = Where::current()) {
    if (!*this) {
      *this = Buffer{stream.context(where), count, where};
    } else if (count.value != size()) {
      state_ = detail::reallocate(*state_.get(), stream, count.value, where);
    }
  }

  /// 0 if it holds no allocation.
  [[nodiscard]] std::size_t size() const noexcept {
    return state_.get() != nullptr ? state_.get()->width : 0;
  }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size() * sizeof(T); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  [[nodiscard]] DevicePtr<T> ptr(Where where = Where::current()) { return view(where).ptr(); }
  [[nodiscard]] DevicePtr<const T> ptr(Where where = Where::current()) const {
    return view(where).ptr();
  }

  [[nodiscard]] View<T, M> view(Where where = Where::current()) { return whole(where); }
  [[nodiscard]] View<const T, M> view(Where where = Where::current()) const { return whole(where); }
  [[nodiscard]] View<T, M> view(std::size_t first, std::size_t count,
                                Where where = Where::current()) {
    return whole(where).view(first, count, where);
  }
  [[nodiscard]] View<const T, M> view(std::size_t first, std::size_t count,
                                      Where where = Where::current()) const {
    return whole(where).view(first, count, where);
  }

  template <class U>
  [[nodiscard]] auto as(Where where = Where::current()) {
    return view(where).template as<U>(where);
  }
  template <class U>
  [[nodiscard]] auto as(Where where = Where::current()) const {
    return view(where).template as<U>(where);
  }

  /// A buffer is its own view, unless it is a temporary.
  template <class U, Memory N>
    requires std::is_convertible_v<View<T, M>, View<U, N>>
  operator View<U, N>() & {
    return whole({});
  }
  template <Memory N>
    requires std::is_convertible_v<View<T, M>, View<const T, N>>
  operator View<const T, N>() const& {
    return whole({});
  }
  template <class U, Memory N>
  operator View<U, N>() && = delete;

  void upload(QueueRef stream, std::span<const T> from, Where where = Where::current()) {
    whole(where).upload(stream, from, where);
  }
  void upload(QueueRef stream, std::initializer_list<T> from, Where where = Where::current()) {
    whole(where).upload(stream, from, where);
  }
  void download(StreamRef stream, std::span<T> to, Where where = Where::current()) const {
    whole(where).download(stream, to, where);
  }
  [[nodiscard]] std::vector<T> to_vector(StreamRef stream, Where where = Where::current()) const {
    return whole(where).to_vector(stream, where);
  }
  void upload_async(QueueRef stream, View<const T, Memory::pinned> from,
                    Where where = Where::current()) {
    whole(where).upload_async(stream, from, where);
  }
  void download_async(QueueRef stream, View<T, Memory::pinned> to,
                      Where where = Where::current()) const {
    whole(where).download_async(stream, to, where);
  }
  void copy_from(QueueRef stream, View<const T> from, Where where = Where::current()) {
    whole(where).copy_from(stream, from, where);
  }
  void fill(QueueRef stream, const T& value, Where where = Where::current()) {
    whole(where).fill(stream, value, where);
  }

  [[nodiscard]] std::span<T> host(Where where = Where::current())
    requires(M != Memory::device)
  {
    return whole(where).host();
  }
  [[nodiscard]] std::span<const T> host(Where where = Where::current()) const
    requires(M != Memory::device)
  {
    return whole(where).host();
  }

 private:
  friend detail::Access;
  View<T, M> whole(Where where) const {
    return detail::Access::make<View<T, M>>(state_.require("buffer", where));
  }

  detail::Unique<const detail::Region> state_;
};

template <class T>
using PinnedBuffer = Buffer<T, Memory::pinned>;

template <class T>
using ManagedBuffer = Buffer<T, Memory::managed>;

template <class T, Memory M>
struct ToDevice<Buffer<T, M>> {
  static std::size_t size_bytes(const Buffer<T, M>& buffer) { return buffer.size_bytes(); }
  static constexpr bool takes_caller = true;
  static DevicePtr<T> convert(Buffer<T, M>& buffer, detail::Where where = {}) {
    return buffer.ptr(where);
  }
  static DevicePtr<T> convert(Buffer<T, M>&& buffer, detail::Where where = {}) {
    return buffer.ptr(where);
  }
  static DevicePtr<const T> convert(const Buffer<T, M>& buffer, detail::Where where = {}) {
    return buffer.ptr(where);
  }
};

}  // namespace gantry
