#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gantry/abi/abi.hpp>
#include <gantry/abi/device_ptr.hpp>
#include <gantry/abi/field_names.hpp>
#include <gantry/abi/reflect.hpp>
#include <gantry/abi/type.hpp>

namespace gantry::detail {

template <class T>
concept Pointer = std::is_pointer_v<AsInKernel<T>>;

template <Pointer T>
using Pointee = std::remove_pointer_t<AsInKernel<T>>;

/// The standard's traits count the 128-bit integers only when GNU extensions are on.
template <class T>
concept Integral = std::is_integral_v<T>
#ifdef __SIZEOF_INT128__
                   || std::is_same_v<T, __int128_t> || std::is_same_v<T, __uint128_t>
#endif
    ;

template <class T>
concept Scalar = Integral<T> || (std::is_floating_point_v<T> && !std::is_same_v<T, long double>) ||
                 std::is_enum_v<T>;

template <class T>
concept AbiSized = std::is_same_v<T, DeviceSize> || std::is_same_v<T, DeviceLong>;

template <class T>
concept ObjectHandle = std::is_same_v<T, TextureHandle> || std::is_same_v<T, SurfaceHandle>;

/// Specialised, with a `type`, a `mismatch` and a conversion `from` an argument, in untyped.hpp.
template <class T>
struct Wildcard {};

template <class T>
concept IsWildcard = requires { Wildcard<T>::type; };

template <Scalar T>
constexpr Kind scalar_kind() {
  if constexpr (std::is_enum_v<T>) return scalar_kind<std::underlying_type_t<T>>();
  if (std::is_same_v<T, bool>) return Kind::boolean;
  if (std::is_floating_point_v<T>) return Kind::floating;
  if constexpr (Integral<T>) return T(-1) < T(1) ? Kind::signed_integer : Kind::unsigned_integer;
  return Kind::opaque;
}

template <Scalar T>
constexpr Width scalar_width() {
  if (std::is_same_v<T, DeviceSize>) return Width::address;
  return std::is_same_v<T, DeviceLong> ? Width::device_long : Width::fixed;
}

template <class T>
constexpr Type outline();

/// T without a look inside it: enough for a pointee, which may be incomplete or recursive.
template <class T>
inline constexpr Type outline_of = outline<T>();

template <class T>
constexpr Type outline() {
  if constexpr (Pointer<T>) {
    return {.kind = Kind::pointer,
            .width = Width::address,
            .points_to_const = std::is_const_v<Pointee<T>>,
            .size = sizeof(T),  // NOLINT(bugprone-sizeof-expression)
            .align = alignof(T),
            .element = &outline_of<std::remove_cv_t<Pointee<T>>>};
  } else if constexpr (Scalar<T>) {
    return {.kind = scalar_kind<T>(),
            .width = scalar_width<T>(),
            .is_enum = std::is_enum_v<T> && !AbiSized<T> && !ObjectHandle<T>,
            .size = sizeof(T),
            .align = alignof(T),
            .name = type_name<T>()};
  } else {
    return {.kind = std::is_void_v<T> ? Kind::nothing : Kind::opaque, .name = type_name<T>()};
  }
}

template <class T>
const Type& type_of();

/// Offsets come from addresses: computed from the field types, they would miss `alignas` and
/// packing.
template <class T, class... Fields, std::size_t... I>
const Field* fields_of(TypeList<Fields...> /*types*/, std::index_sequence<I...> /*indices*/) {
  alignas(T) static char storage[sizeof(T)];
  const volatile void* addresses[sizeof...(Fields) + 1] = {};
  Arity<sizeof...(Fields)>::locate(*reinterpret_cast<T*>(&storage), addresses);
  static const Field fields[] = {
      {&type_of<std::remove_cv_t<Fields>>(),
       static_cast<std::size_t>(static_cast<const volatile char*>(addresses[I]) - storage),
       field_name<T, I>(FieldTypes<T>{})}...,
      {}};
  return fields;
}

template <class... Types>
constexpr std::size_t count_of(TypeList<Types...> /*types*/) {
  return sizeof...(Types);
}

template <class T>
Type describe_compound() {
  Type type{.size = sizeof(T), .align = alignof(T)};
  if constexpr (std::is_array_v<T> || is_std_array<T>) {
    type.kind = Kind::array;
    type.element = &type_of<std::remove_cvref_t<decltype(std::declval<T&>()[0])>>();
  } else if constexpr (Reflectable<T>) {
    constexpr std::size_t count = count_of(FieldTypes<T>{});
    type.kind = Kind::record;
    type.fields = fields_of<T>(FieldTypes<T>{}, std::make_index_sequence<count>{});
    type.field_count = count;
  }
  if constexpr (!std::is_array_v<T>) type.name = type_name<T>();
  return type;
}

/// The descriptor of T. It lives as long as the program, so its address identifies it.
template <class T>
const Type& type_of() {
  if constexpr (Pointer<T> || Scalar<T>) {
    return outline_of<T>;
  } else if constexpr (IsWildcard<T>) {
    return Wildcard<T>::type;
  } else {
    static const Type type = describe_compound<T>();
    return type;
  }
}

template <class P>
concept PointsToStruct = Pointer<P> && std::is_class_v<Pointee<P>> && requires {
  sizeof(Pointee<P>);
} && std::is_trivially_copyable_v<Pointee<P>>;

/// The elements of a buffer have a layout to check too.
template <PointsToStruct P>
const Type& with_pointee() {
  static const Type type = [] {
    Type pointer = outline_of<P>;
    pointer.element = &type_of<std::remove_cv_t<Pointee<P>>>();
    return pointer;
  }();
  return type;
}

template <class P>
const Type& parameter_type() {
  static_assert(!std::is_reference_v<P>,
                "gantry: a kernel parameter is a value or a pointer, not a reference");
  static_assert(!std::is_same_v<P, long double>,
                "gantry: long double is no kernel parameter type: the device has none; use double");
  static_assert(std::is_reference_v<P> || is_bytewise<P>(),
                "gantry: this parameter type is not trivially copyable; if its bytes are its "
                "value, specialise gantry::copy_bytewise<T> as true");
  if constexpr (PointsToStruct<P>) {
    return with_pointee<P>();
  } else {
    return type_of<std::remove_cvref_t<P>>();
  }
}

template <class Sig>
struct SignatureOf {
  static_assert(
      !std::is_same_v<Sig, Sig>,
      "gantry: a signature is a function type that returns void, as in void(float*, int)");
};

template <class... Params>
struct SignatureOf<void(Params...)> {
  using List = TypeList<Params...>;

  static Signature get() {
    static const Type* const types[] = {&parameter_type<Params>()..., nullptr};
    return {types, sizeof...(Params)};
  }
};

template <class... Params>
struct SignatureOf<void(Params...) noexcept> : SignatureOf<void(Params...)> {};

}  // namespace gantry::detail
