#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gantry/abi/arity.hpp>
#include <gantry/abi/traits.hpp>

namespace gantry::detail {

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

/// Whether this is a compiler's spelling of a class or union that has no name.
constexpr bool is_unnamed(std::string_view type) {
  const auto has = [&](std::string_view mark) { return type.find(mark) != std::string_view::npos; };
  return has("<unnamed") || has("(unnamed") || has("(anonymous struct") ||
         has("(anonymous union") || has("(anonymous class");
}

template <class U>
concept MayBeAnonymous = (std::is_union_v<U> || std::is_class_v<U>) && is_unnamed(type_name<U>());

struct ToAnonymous {
  template <MayBeAnonymous U>
  operator U() const;

 private:
  // Declared so that brace elision does not carry the question into a nested struct. If it were
  // deleted, clang would elide all the same.
  template <class U>
  operator U() const;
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
    return decltype(Arity<N>::types(std::declval<T&>()))();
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
