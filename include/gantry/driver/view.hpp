#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include <gantry/abi/device_ptr.hpp>
#include <gantry/abi/reflect.hpp>
#include <gantry/driver/region.hpp>

namespace gantry {

namespace detail {

template <class T>
constexpr std::size_t element_size() {
  static_assert(!std::is_const_v<T>, "gantry: make the buffer const, not its elements");
  static_assert(is_bytewise<T>(),
                "gantry: this element type is not trivially copyable; if its bytes are its value, "
                "specialise gantry::copy_bytewise<T> as true");
  return sizeof(T);  // NOLINT(bugprone-sizeof-expression)
}

}  // namespace detail

/// A run of `T`s that the device can reach. Like `std::span` it owns nothing, and its constness is
/// that of `T`. Every copy is ordered on the stream that it names, and must match in size exactly.
template <class T, Memory M = Memory::device>
class View {
  using Where = detail::Where;
  using Value = std::remove_const_t<T>;
  static constexpr bool writable = !std::is_const_v<T>;
  static constexpr bool on_host = M != Memory::device;

 public:
  /// Views memory from elsewhere. The context must outlive the view.
  View(const Context& context, DevicePtr<T> first, std::size_t count,
       Where where = Where::current())
      : state_{.context = &detail::Access::state(context).require("context", where),
               .address = first.address(),
               .element_size = sizeof(T),
               .width = count} {}

  View(const Context&& temporary, DevicePtr<T> first, std::size_t count, Where where = {}) = delete;

  /// Adds const, or gives up access from the host.
  template <class U, Memory N>
    requires(std::is_same_v<U, T> || std::is_same_v<U, Value>) && (N == M || !on_host)
  View(const View<U, N>& other) noexcept : state_(detail::Access::state(other)) {}

  /// The first element.
  [[nodiscard]] DevicePtr<T> ptr() const noexcept { return DevicePtr<T>{state_.address}; }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return state_.width; }

  /// The size of all the elements.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size() * sizeof(T); }

  /// Whether it has no elements.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// A part of it. Throws `ArgumentError` if that reaches past the end.
  [[nodiscard]] View view(std::size_t first, std::size_t count,
                          Where where = Where::current()) const {
    return View{detail::slice(state_, first, count, where)};
  }

  /// The same bytes as `U`s, which are const if these are. Throws `ArgumentError` unless the size
  /// and the alignment suit `U`.
  template <class U>
  [[nodiscard]] View<std::conditional_t<writable, U, const U>, M> as(
      Where where = Where::current()) const {
    using Result = View<std::conditional_t<writable, U, const U>, M>;
    const std::size_t size = detail::element_size<std::remove_const_t<U>>();
    return detail::Access::make<Result>(detail::reinterpret(state_, size, alignof(U), where));
  }

  /// Copies from the host, and `from` may be reused on return. It waits for the stream if it copies
  /// more than 64 KiB, or if the stream has 4 MiB of uploads pending.
  void upload(QueueRef stream, std::span<const Value> from, Where where = Where::current()) const
    requires writable
  {
    detail::upload(state_, stream, from.data(), from.size(), where);
  }

  /// The same for values in braces.
  void upload(QueueRef stream, std::initializer_list<Value> from,
              Where where = Where::current()) const
    requires writable
  {
    detail::upload(state_, stream, from.begin(), from.size(), where);
  }

  /// Copies the elements to the host, and waits for the stream.
  void download(StreamRef stream, std::span<Value> to, Where where = Where::current()) const {
    detail::download(state_, stream, to.data(), to.size(), where);
  }

  /// Returns the elements, and waits for the stream.
  [[nodiscard]] std::vector<Value> to_vector(StreamRef stream,
                                             Where where = Where::current()) const {
    static_assert(!std::is_same_v<Value, bool>,
                  "gantry: std::vector<bool> holds bits, not bools; download into an array");
    std::vector<Value> values(size());
    detail::download(state_, stream, values.data(), values.size(), where);
    return values;
  }

  /// Copies from the host without waiting, so `from` must stay as it is until the stream gets
  /// there.
  void upload_async(QueueRef stream, View<const Value, Memory::pinned> from,
                    Where where = Where::current()) const
    requires writable
  {
    copy_from(stream, from, where);
  }

  /// Copies to the host without waiting. `to` is filled when the stream gets there.
  void download_async(QueueRef stream, View<Value, Memory::pinned> to,
                      Where where = Where::current()) const {
    detail::copy(detail::Access::state(to), state_, stream, where);
  }

  /// Queues a copy, and does not wait. `from` may be in another context, and the stream in either.
  void copy_from(QueueRef stream, View<const Value> from, Where where = Where::current()) const
    requires writable
  {
    detail::copy(state_, detail::Access::state(from), stream, where);
  }

  /// Sets every element, and does not wait.
  void fill(QueueRef stream, const Value& value, Where where = Where::current()) const
    requires writable
  {
    detail::fill(state_, stream, &value, where);
  }

  /// For pinned or managed memory only. The elements, for the host. Wait for the work that uses
  /// them first.
  [[nodiscard]] std::span<T> host() const noexcept
    requires on_host
  {
    return {ptr().native(), size()};
  }

 private:
  friend detail::Access;
  explicit View(const detail::Region& region) noexcept : state_(region) {}

  detail::Region state_;
};

/// Lets a kernel's pointer parameter accept a view.
template <class T, Memory M>
struct ToDevice<View<T, M>> {
  static std::size_t size_bytes(const View<T, M>& view) { return view.size_bytes(); }
  static DevicePtr<T> convert(const View<T, M>& view) noexcept { return view.ptr(); }
};

}  // namespace gantry
