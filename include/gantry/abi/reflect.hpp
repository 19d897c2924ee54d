#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gantry/abi/arity.hpp>
#include <gantry/abi/traits.hpp>

// Before 1.91, Boost.PFR fails hard on the names of local structs; under nvcc, on all names.
#if __has_include(<boost/version.hpp>) && !defined(__NVCC__)
#include <boost/version.hpp>
#if BOOST_VERSION >= 109100
#include <boost/pfr/core_name.hpp>
#endif
#endif

namespace gantry::detail {

#if defined(BOOST_PFR_CORE_NAME_HPP) && BOOST_PFR_CORE_NAME_ENABLED
inline constexpr bool has_field_names = true;
template <class T, std::size_t I>
inline constexpr std::string_view field_name = boost::pfr::get_name<I, T>();
#else
inline constexpr bool has_field_names = false;
template <class T, std::size_t I>
inline constexpr std::string_view field_name = {};
#endif

template <class T>
consteval std::string_view function_naming() {
#if defined(_MSC_VER) && !defined(__clang__)
  return {__FUNCSIG__, sizeof __FUNCSIG__ - 1};
#else
  return {__PRETTY_FUNCTION__, sizeof __PRETTY_FUNCTION__ - 1};
#endif
}

/// The compiler's spelling of T: what stands where `double` does in the same function's name.
template <class T>
consteval std::string_view type_name() {
  constexpr std::string_view known = function_naming<double>();
  constexpr std::string_view name = function_naming<T>();
  return {name.data() + known.rfind("double"), name.size() - (known.size() - 6)};
}

struct ToNothing {};

struct ToAnything {
  template <class U>
  operator U() const;
};

template <class Derived>
struct ToBaseOf {
  template <class U>
    requires(std::is_base_of_v<U, Derived> && !std::is_same_v<U, Derived>)
  operator U() const;
};

template <class U>
concept MayBeAnonymous =
    std::is_union_v<U> ||
    (std::is_class_v<U> && (type_name<U>().find("unnamed") != std::string_view::npos ||
                            type_name<U>().find("anonymous struct") != std::string_view::npos));

struct ToAnonymous {
  template <MayBeAnonymous U>
  operator U() const;
  // Declared so that brace elision does not carry the question into a nested struct.
  template <class U>
  operator U() const = delete;
};

/// The fields of T from the Nth on are counted, then bound. Empty braces initialise exactly one
/// field each, a C array too. The answer is void for whatever a structured binding would reject.
template <class T, std::size_t N = 0>
auto find_fields() {
  if constexpr (Arity<N>::template takes<T, ToAnonymous>) {
    return;
  } else if constexpr (requires { requires Arity<N + 1>::template takes<T>; }) {
    return find_fields<T, N + 1>();
  } else if constexpr (!Arity<N>::template takes<T, ToAnything> &&
                       !Arity<N>::template takes<T, ToNothing>) {
    return decltype(Arity<N>::bind(std::declval<T&>(), nullptr))();
  }
}

/// A first element whose constructor takes anything hides whether it is a base.
template <class T>
concept Bindable = std::is_class_v<T> && std::is_aggregate_v<T> && Arity<0>::takes<T> &&
                   !Arity<0>::takes<T, ToBaseOf<T>> && !Arity<0>::takes<T, ToNothing> &&
                   !requires { std::tuple_size<T>::value; };

template <class T>
using FieldTypes = decltype(find_fields<T>());

template <class List>
inline constexpr bool all_objects = false;
template <bool Referable, class... Fields>
inline constexpr bool all_objects<FieldList<Referable, Fields...>> =
    (std::is_object_v<Fields> && ...) &&  // NOLINT(misc-redundant-expression)
    ((sizeof(Fields) != 0) && ...);       // NOLINT(misc-redundant-expression)

/// A struct whose fields can be listed. Any other is passed whole.
template <class T>
concept Reflectable = Bindable<T> && all_objects<FieldTypes<T>>;

/// Whether Boost.PFR can name the fields. It fails hard on those that are C arrays, volatile or
/// packed, or whose constructor takes anything.
template <class T, bool Referable, class... Fields>
constexpr bool is_nameable(FieldList<Referable, Fields...> /*fields*/) {
  return has_field_names && Referable &&
         ((!std::is_array_v<Fields> && !std::is_volatile_v<Fields> &&
           alignof(Fields) <= alignof(T) && !std::is_convertible_v<ToNothing, Fields>) &&
          ...);
}

template <class T>
constexpr bool is_bytewise();

template <class... Fields>
constexpr bool all_bytewise(TypeList<Fields...> /*fields*/) {
  return (is_bytewise<std::remove_cv_t<std::remove_all_extents_t<Fields>>>() && ...);
}

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = N != 0;

/// Whether the bytes of a T are its value. A promise made for a type covers plain structs of it.
template <class T>
constexpr bool is_bytewise() {
  if constexpr (std::is_trivially_copyable_v<T> || copy_bytewise<T>) {
    return true;
  } else if constexpr (std::is_array_v<T>) {
    return all_bytewise(TypeList<T>{});
  } else if constexpr (is_std_array<T>) {
    return all_bytewise(TypeList<typename T::value_type>{});
  } else if constexpr (std::is_trivially_destructible_v<T> && Reflectable<T>) {
    return all_bytewise(FieldTypes<T>{});
  } else {
    return false;
  }
}

}  // namespace gantry::detail
