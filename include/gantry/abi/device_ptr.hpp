#pragma once

// Device code includes this header too. So it is C++11, and under NVRTC it includes nothing.

#if !defined(__CUDACC_RTC__)
#include <cstdint>
#include <type_traits>
#endif
#if !defined(__CUDACC_RTC__) && \
    (__cplusplus >= 202002L || (defined(_MSVC_LANG) && _MSVC_LANG >= 202002L))
#if __has_include(<gantry/abi/pointee.hpp>)  // code that Gantry compiles is given only this file
#include <gantry/abi/pointee.hpp>
#define GANTRY_HAS_POINTEE_RULES
#endif
#endif

// Gantry looks for this when it asks the compiler for a kernel's types.
#define GANTRY_DEVICE_PTR

#if defined(__CUDACC__)
#define GANTRY_HOST_DEVICE __host__ __device__
#else
#define GANTRY_HOST_DEVICE
#endif

#if __cplusplus >= 201703L || defined(_MSC_VER)
#define GANTRY_NODISCARD [[nodiscard]]
#else
#define GANTRY_NODISCARD
#endif

namespace gantry {

namespace detail {

#if defined(__CUDACC_RTC__)
using Address = unsigned long long;
using AddressOffset = long long;
#else
using Address = std::uint64_t;
using AddressOffset = std::int64_t;
#endif

/// It has a `Type` if a `DevicePtr<From>` converts to a `DevicePtr<To>`. Without C++20, the
/// conversions are those that add const or go to void.
template <class From, class To, class = void>
struct PointerConversion {};

#if defined(GANTRY_HAS_POINTEE_RULES)
template <class From, class To>
  requires PointeeConverts<From, To>
struct PointerConversion<From, To> {
  using Type = void;
};
#else
template <class From>
struct PointerConversion<From, const From> {
  using Type = void;
};
template <class From>
struct PointerConversion<From, void,
                         decltype(void(static_cast<void*>(static_cast<From*>(nullptr))))> {
  using Type = void;
};
template <class From>
struct PointerConversion<From, const void> {
  using Type = void;
};
template <>
struct PointerConversion<void, const void> {
  using Type = void;
};
#endif

}  // namespace detail

/// A typed device address. It owns nothing. Device code can index and dereference it, and the host
/// cannot. It holds 64 bits on every host, so a 32-bit program can pack for a 64-bit device.
template <class T>
class DevicePtr {
 public:
  /// A null pointer, except under NVRTC, where it is uninitialised.
  DevicePtr() noexcept = default;

  /// From `nullptr`.
  GANTRY_HOST_DEVICE constexpr DevicePtr(decltype(nullptr) /*null*/) noexcept
      : DevicePtr(detail::Address{0}) {}

  /// Takes a `CUdeviceptr`, and checks nothing about it.
  GANTRY_HOST_DEVICE constexpr explicit DevicePtr(detail::Address address) noexcept
      : address_(address) {}

  /// Converts as C++ pointers do, except from a derived class to its base.
  template <class U, class = typename detail::PointerConversion<U, T>::Type>
  GANTRY_HOST_DEVICE constexpr DevicePtr(DevicePtr<U> other) noexcept : address_(other.address()) {}

  /// The address as the driver API takes it.
  GANTRY_NODISCARD GANTRY_HOST_DEVICE constexpr detail::Address address() const noexcept {
    return address_;
  }

  /// The address as device code, the runtime API and its libraries take it.
  GANTRY_NODISCARD GANTRY_HOST_DEVICE T* native() const noexcept {
    return reinterpret_cast<T*>(address_);
  }

#if defined(__CUDACC__)
  /// For device code only. It is a template so that there can be a `DevicePtr<void>`.
  template <class U = T>
  __device__ U& operator*() const noexcept {
    return *native();
  }

  /// For device code only. The index is not checked.
  template <class U = T>
  __device__ U& operator[](detail::AddressOffset index) const noexcept {
    return native()[index];
  }

  /// For device code only.
  __device__ T* operator->() const noexcept { return native(); }
#endif

  /// False if it is null.
  GANTRY_HOST_DEVICE constexpr explicit operator bool() const noexcept { return address_ != 0; }

  /// Moves forward by whole elements, with no check of bounds.
  GANTRY_HOST_DEVICE constexpr DevicePtr operator+(detail::AddressOffset elements) const noexcept {
    return DevicePtr{address_ + (static_cast<detail::Address>(elements) * sizeof(T))};
  }

  /// Moves back by whole elements, with no check of bounds.
  GANTRY_HOST_DEVICE constexpr DevicePtr operator-(detail::AddressOffset elements) const noexcept {
    return DevicePtr{address_ - (static_cast<detail::Address>(elements) * sizeof(T))};
  }

  GANTRY_HOST_DEVICE friend constexpr bool operator==(DevicePtr a, DevicePtr b) noexcept {
    return a.address_ == b.address_;
  }
  GANTRY_HOST_DEVICE friend constexpr bool operator!=(DevicePtr a, DevicePtr b) noexcept {
    return a.address_ != b.address_;
  }

 private:
  union {
#if defined(__CUDACC_RTC__)
    // With a default value, NVRTC would refuse it in a `__constant__` or `__shared__` struct.
    alignas(8) detail::Address address_;
#else
    alignas(8) detail::Address address_ = 0;
#endif
    T* gantry_pointer_;  ///< never used, but it tells the element type to debug information
  };
};

#if defined(GANTRY_HAS_POINTEE_RULES)
/// Vouches that an address from elsewhere (`cudaMalloc`, PyTorch) is device-accessible `T`s.
template <class T>
DevicePtr<T> device_ptr(T* pointer) noexcept {
  return DevicePtr<T>{reinterpret_cast<std::uintptr_t>(pointer)};
}

/// The same for a `void*`, whose element type you name: `device_ptr<float>(p)`.
template <class T, class Void>
  requires(!std::is_void_v<T> && std::is_void_v<Void> &&
           (std::is_const_v<T> || !std::is_const_v<Void>))
DevicePtr<T> device_ptr(Void* pointer) noexcept {
  return DevicePtr<T>{reinterpret_cast<std::uintptr_t>(pointer)};
}

/// The same for a `CUdeviceptr`.
template <class T>
constexpr DevicePtr<T> device_ptr(std::uint64_t address) noexcept {
  return DevicePtr<T>{address};
}

#endif

}  // namespace gantry

#undef GANTRY_HAS_POINTEE_RULES
#undef GANTRY_HOST_DEVICE
#undef GANTRY_NODISCARD
