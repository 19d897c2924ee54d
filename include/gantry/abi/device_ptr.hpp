#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gantry {

template <class T>
class DevicePtr;

namespace detail {

/// The type as a kernel spells it: `DevicePtr<T>` is `T*`, at any depth.
template <class T>
struct KernelSpelling {
  using Type = T;
};
template <class T>
struct KernelSpelling<const T> {
  using Type = const typename KernelSpelling<T>::Type;
};
template <class T>
struct KernelSpelling<T*> {
  using Type = typename KernelSpelling<T>::Type*;
};
template <class T>
struct KernelSpelling<T* __restrict> : KernelSpelling<T*> {};
template <class T>
struct KernelSpelling<DevicePtr<T>> : KernelSpelling<T*> {};

template <class T>
using AsInKernel = typename KernelSpelling<T>::Type;

/// The type with `long`, at any depth, replaced by the other integer of its size. Which of the two
/// is `std::int64_t` differs between platforms, and the device cannot tell them apart.
template <class T>
struct WithoutLong {
  using Type = T;
};
template <>
struct WithoutLong<long> {
  using Type = std::conditional_t<sizeof(long) == sizeof(int), int, long long>;
};
template <>
struct WithoutLong<unsigned long> {
  using Type = std::make_unsigned_t<WithoutLong<long>::Type>;
};
template <class T>
struct WithoutLong<T*> {
  using Type = typename WithoutLong<T>::Type*;
};
template <class T>
  requires(!std::is_array_v<T>)
struct WithoutLong<const T> {
  using Type = const typename WithoutLong<T>::Type;
};
template <class T>
  requires(!std::is_array_v<T> && !std::is_const_v<T>)
struct WithoutLong<volatile T> {
  using Type = volatile typename WithoutLong<T>::Type;
};
template <class T, std::size_t N>
struct WithoutLong<T[N]> {
  using Type = typename WithoutLong<T>::Type[N];
};

/// Two element types that give the same type here are one to the device.
template <class T>
using OnDevice = typename WithoutLong<AsInKernel<T>>::Type;

template <class From, class To>
concept SamePointee =
    std::is_same_v<std::remove_cv_t<OnDevice<From>>, std::remove_cv_t<OnDevice<To>>>;

/// C++'s own pointer conversions, less derived-to-base, which would change an array's stride.
template <class From, class To>
concept PointeeConverts = std::is_convertible_v<OnDevice<From>*, OnDevice<To>*> &&
                          (!std::is_class_v<OnDevice<To>> || SamePointee<From, To>);

}  // namespace detail

/// A typed device address. It owns nothing and the host cannot dereference it. It holds 64 bits on
/// every host, so a 32-bit program can pack for a 64-bit device.
template <class T>
class DevicePtr {
 public:
  constexpr DevicePtr() noexcept = default;
  constexpr DevicePtr(std::nullptr_t) noexcept {}
  constexpr explicit DevicePtr(std::uint64_t address) noexcept : address_(address) {}

  template <detail::PointeeConverts<T> U>
  constexpr DevicePtr(DevicePtr<U> other) noexcept : address_(other.address()) {}

  /// The address as the driver API takes it.
  [[nodiscard]] constexpr std::uint64_t address() const noexcept { return address_; }

  /// The address as the runtime API and its libraries take it.
  [[nodiscard]] T* native() const noexcept {
    return reinterpret_cast<T*>(static_cast<std::uintptr_t>(address_));
  }

  constexpr explicit operator bool() const noexcept { return address_ != 0; }

  constexpr DevicePtr operator+(std::int64_t elements) const noexcept {
    return DevicePtr{address_ + (static_cast<std::uint64_t>(elements) * sizeof(T))};
  }
  constexpr DevicePtr operator-(std::int64_t elements) const noexcept {
    return DevicePtr{address_ - (static_cast<std::uint64_t>(elements) * sizeof(T))};
  }

  friend constexpr bool operator==(DevicePtr, DevicePtr) noexcept = default;

 private:
  alignas(8) std::uint64_t address_ = 0;
};

/// Vouches that an address from elsewhere (`cudaMalloc`, PyTorch) is device-accessible `T`s.
template <class T>
DevicePtr<T> device_ptr(T* pointer) noexcept {
  return DevicePtr<T>{reinterpret_cast<std::uintptr_t>(pointer)};
}

template <class T, class Void>
  requires(!std::is_void_v<T> && std::is_void_v<Void> &&
           (std::is_const_v<T> || !std::is_const_v<Void>))
DevicePtr<T> device_ptr(Void* pointer) noexcept {
  return DevicePtr<T>{reinterpret_cast<std::uintptr_t>(pointer)};
}

template <class T>
constexpr DevicePtr<T> device_ptr(std::uint64_t address) noexcept {
  return DevicePtr<T>{address};
}

}  // namespace gantry
