#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include <gantry/abi/arity.hpp>
#include <gantry/abi/reflect.hpp>

// Boost.PFR names the fields of the structs that it can take apart. For any other, and where it has
// no names, the binding in arity.hpp gives an address whose spelling ends with the name.

// Boost.PFR has names from 1.84 on, and warnings until 1.91. They do not compile under nvcc, and
// <gantry/launch.hpp> does without them to be quick.
#if __has_include(<boost/pfr/core_name.hpp>) && __has_include(<boost/version.hpp>) && \
    !defined(__NVCC__) && !defined(GANTRY_WITHOUT_PFR)
#if defined(__clang__)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wundefined-var-template"
#elif defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wshadow"
#endif
#include <boost/pfr/core_name.hpp>
#include <boost/version.hpp>
#if defined(__clang__) || defined(__GNUC__)
#pragma GCC diagnostic pop
#endif
#define GANTRY_PFR_NAMES BOOST_PFR_CORE_NAME_ENABLED
#else
#define GANTRY_PFR_NAMES 0
#endif

namespace gantry::detail {

/// A T whose fields have addresses at compile time, though it is never constructed.
template <class T>
union Unconstructed {
  constexpr Unconstructed() : nothing() {}
  constexpr ~Unconstructed() {}  // NOLINT(modernize-use-equals-default): that could be deleted

  char nothing;
  T gantry_object;
};

template <class T>
inline constexpr Unconstructed<T> unconstructed;

/// As a template argument, the compiler spells it as a path that ends with the field's name.
struct FieldAddress {
  const volatile void* value;
};

template <std::size_t N>
struct FieldAddresses {
  const volatile void* of[N];
};

template <class T, std::size_t N>
inline constexpr FieldAddresses<N> field_addresses = [] {
  FieldAddresses<N> addresses{};
  Arity<N>::locate(unconstructed<T>.gantry_object, addresses.of);
  return addresses;
}();

/// The last identifier in a function's name, if that ends with a path into `gantry_object`.
constexpr std::string_view last_field_in(std::string_view function) {
  const std::size_t end = function.find_last_not_of(")}]") + 1;
  const std::size_t start = function.find_last_of(".:>&( ", end - 1) + 1;
  const bool is_field = start != 0 && (function[start - 1] == '.' || function[start - 1] == ':') &&
                        function.rfind("gantry_object.", start) != std::string_view::npos;
  return is_field ? function.substr(start, end - start) : std::string_view{};
}

template <std::size_t N>
struct Characters {
  char text[N + 1];
};

/// It returns a copy, so that the function's long name stays out of the program.
template <class T, FieldAddress Address>
consteval auto spell_field() {
#if defined(_MSC_VER) && !defined(__clang__)
  constexpr std::string_view name = last_field_in(__FUNCSIG__);
#else
  constexpr std::string_view name = last_field_in(__PRETTY_FUNCTION__);
#endif
  Characters<name.size()> copy{};
  name.copy(copy.text, name.size());
  return copy;
}

/// The name of field I of N, found through the binding that counted them.
template <class T, std::size_t N, std::size_t I>
inline constexpr auto bound_name = spell_field<T, FieldAddress{field_addresses<T, N>.of[I]}>();

struct NameProbe {
  int first[1];
};

/// Whether this compiler spells an address in a way that is understood here. g++ and clang do.
inline constexpr bool has_field_names =
    std::string_view{bound_name<NameProbe, 1, 0>.text} == "first";

/// Empty where the compiler does not tell.
template <class T, std::size_t I, bool Referable, class... Fields>
consteval std::string_view field_name(FieldList<Referable, Fields...> /*fields*/) {
  return has_field_names ? bound_name<T, sizeof...(Fields), I>.text : "";
}

#if GANTRY_PFR_NAMES
/// Boost.PFR 1.84 fails hard on a type that has no linkage, such as a local struct. Only g++ shows
/// that in the type's name.
template <class T>
constexpr bool pfr_can_refer_to() {
#if BOOST_VERSION >= 108500
  return true;
#elif defined(__GNUC__) && !defined(__clang__)
  return type_name<T>().find_first_of("(<") == std::string_view::npos;
#else
  return false;
#endif
}

/// Whether Boost.PFR can name the fields. It miscounts or fails hard on those that are C arrays,
/// volatile or packed, or whose constructor takes anything.
template <class T, bool Referable, class... Fields>
constexpr bool pfr_can_name(FieldList<Referable, Fields...> /*fields*/) {
  return pfr_can_refer_to<T>() && Referable &&
         ((!std::is_array_v<Fields> && !std::is_volatile_v<Fields> &&
           alignof(Fields) <= alignof(T) && !std::is_convertible_v<ToNothing, Fields>) &&
          ...);
}

template <class T, std::size_t I, bool Referable, class... Fields>
  requires(pfr_can_name<T>(FieldList<Referable, Fields...>{}))
consteval std::string_view field_name(FieldList<Referable, Fields...> /*fields*/) {
  return boost::pfr::get_name<I, T>();
}
#endif

}  // namespace gantry::detail

#undef GANTRY_PFR_NAMES
