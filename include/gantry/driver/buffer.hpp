#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include <gantry/driver/view.hpp>

namespace gantry {

/// The move-only owner of uninitialised memory: on the device, or as in `PinnedBuffer` and
/// `ManagedBuffer`. A const buffer is `const T*` to a kernel. Destroying one waits for the work
/// that is queued in its context, unless it is from the pool. Each copy is ordered on the stream
/// that it names, and must match in size exactly.
template <class T, Memory M = Memory::device>
class Buffer {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  Buffer() noexcept = default;

  /// False if it holds no allocation. A buffer of 0 elements is true.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// Allocates `count` elements. Throws `OutOfMemoryError` if they do not fit.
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

  /// The same for values in braces.
  [[nodiscard]] static Buffer from_host(const Stream& stream, std::initializer_list<T> values,
                                        Where where = Where::current()) {
    return from_host(stream, std::span<const T>{values.begin(), values.size()}, where);
  }

  /// For a `PinnedBuffer` only. Page-locks memory of your own, which must outlive the buffer.
  /// Destroying it waits for the context's queued work, and then unlocks the memory.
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
  /// allocation yet, it makes one in the stream's context, not from the pool. If it throws, nothing
  /// has changed.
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

  /// The size of all the elements.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size() * sizeof(T); }

  /// Whether it has no elements.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// The first element. The pointer dangles once the buffer is resized or destroyed.
  [[nodiscard]] DevicePtr<T> ptr(Where where = Where::current()) { return view(where).ptr(); }

  /// The same, for reading only.
  [[nodiscard]] DevicePtr<const T> ptr(Where where = Where::current()) const {
    return view(where).ptr();
  }

  /// All the elements. The view does not keep the buffer alive.
  [[nodiscard]] View<T, M> view(Where where = Where::current()) { return whole(where); }

  /// All the elements, for reading only.
  [[nodiscard]] View<const T, M> view(Where where = Where::current()) const { return whole(where); }

  /// A part of the buffer. Throws `ArgumentError` if that reaches past the end.
  [[nodiscard]] View<T, M> view(std::size_t first, std::size_t count,
                                Where where = Where::current()) {
    return whole(where).view(first, count, where);
  }

  /// A part of the buffer, for reading only.
  [[nodiscard]] View<const T, M> view(std::size_t first, std::size_t count,
                                      Where where = Where::current()) const {
    return whole(where).view(first, count, where);
  }

  /// Views the same bytes as `U`s. Throws `ArgumentError` unless the size and alignment suit `U`.
  template <class U>
  [[nodiscard]] auto as(Where where = Where::current()) {
    return view(where).template as<U>(where);
  }

  /// The same, for reading only.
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

  /// A const buffer is a view of const elements.
  template <Memory N>
    requires std::is_convertible_v<View<T, M>, View<const T, N>>
  operator View<const T, N>() const& {
    return whole({});
  }
  template <class U, Memory N>
  operator View<U, N>() && = delete;

  /// Copies from the host, and `from` may be reused on return. It waits for the stream if it copies
  /// more than 64 KiB, or if the stream has 4 MiB of uploads pending.
  void upload(QueueRef stream, std::span<const T> from, Where where = Where::current()) {
    whole(where).upload(stream, from, where);
  }

  /// The same for values in braces.
  void upload(QueueRef stream, std::initializer_list<T> from, Where where = Where::current()) {
    whole(where).upload(stream, from, where);
  }

  /// Copies the elements to the host, and waits for the stream.
  void download(StreamRef stream, std::span<T> to, Where where = Where::current()) const {
    whole(where).download(stream, to, where);
  }

  /// Returns the elements, and waits for the stream.
  [[nodiscard]] std::vector<T> to_vector(StreamRef stream, Where where = Where::current()) const {
    return whole(where).to_vector(stream, where);
  }

  /// Copies from the host without waiting, so `from` must stay as it is until the stream gets
  /// there.
  void upload_async(QueueRef stream, View<const T, Memory::pinned> from,
                    Where where = Where::current()) {
    whole(where).upload_async(stream, from, where);
  }

  /// Copies to the host without waiting. `to` is filled when the stream gets there.
  void download_async(QueueRef stream, View<T, Memory::pinned> to,
                      Where where = Where::current()) const {
    whole(where).download_async(stream, to, where);
  }

  /// Queues a copy, and does not wait. `from` may be in another context, and the stream in either.
  void copy_from(QueueRef stream, View<const T> from, Where where = Where::current()) {
    whole(where).copy_from(stream, from, where);
  }

  /// Sets every element, and does not wait.
  void fill(QueueRef stream, const T& value, Where where = Where::current()) {
    whole(where).fill(stream, value, where);
  }

  /// For a pinned or managed buffer only. The elements, for the host. Wait for the work that uses
  /// them first.
  [[nodiscard]] std::span<T> host(Where where = Where::current())
    requires(M != Memory::device)
  {
    return whole(where).host();
  }

  /// The same, for reading only.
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

/// Page-locked host memory, which kernels and asynchronous copies can reach.
template <class T>
using PinnedBuffer = Buffer<T, Memory::pinned>;

/// Managed memory, which migrates to whichever side touches it.
template <class T>
using ManagedBuffer = Buffer<T, Memory::managed>;

/// Lets a kernel's pointer parameter accept a buffer.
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
