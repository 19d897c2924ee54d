#pragma once

#include <cstddef>
#include <type_traits>

#include <gantry/detail/cxx20.hpp>

// Which pointers convert to which, on the host.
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

}  // namespace gantry
