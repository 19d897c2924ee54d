#pragma once

#include <gantry/detail/cxx20.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace gantry {

/// Specialise to pass a type of your own to kernels. The result may be anything that a parameter
/// accepts; overload on constness to keep it.
///
///     template <> struct gantry::ToDevice<Tensor> {
///       static DevicePtr<float> convert(const Tensor& t) { return device_ptr(t.data()); }
///     };
///
/// With `static std::size_t size_bytes(const Tensor&)` too, a concurrent batch knows its range.
template <class T>
struct ToDevice {};

/// Promises that copying the bytes of a type copies its value, though it is not trivially copyable.
///
///     template <> inline constexpr bool gantry::copy_bytewise<Eigen::Vector3f> = true;
template <class T>
inline constexpr bool copy_bytewise = false;

// CUDA gives these two a hand-written copy constructor, though they are plain bits.
template <>
inline constexpr bool copy_bytewise<::__half2> = true;
template <>
inline constexpr bool copy_bytewise<::__nv_bfloat162> = true;

}  // namespace gantry
