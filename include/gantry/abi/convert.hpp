#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gantry/abi/describe.hpp>
#include <gantry/abi/mismatch.hpp>
#include <gantry/detail/export.hpp>
#include <gantry/detail/where.hpp>

namespace gantry::detail {

/// What an error says of the argument being converted.
struct Site {
  static constexpr std::size_t no_index = SIZE_MAX;  ///< the value is for a variable

  const std::string_view* owner;
  std::size_t index;
  Where where;
};

[[noreturn]] GANTRY_API void refuse_value(Site site, const Type& parameter, long double value);

/// It takes the parts of a `Site`, since a whole one would be stored in memory at every launch.
[[noreturn]] GANTRY_API void refuse_empty_argument(const std::string_view& owner, std::size_t index,
                                                   Where where);

/// Rounds to the nearest float of 16 bits. Refuses a finite value that overflows.
GANTRY_API std::uint16_t round_to_16_bits(double value, int fraction_bits, Site site,
                                          const Type& parameter);

template <class A>
concept HasDeviceForm = requires(A&& argument) {
  ToDevice<std::remove_cvref_t<A>>::convert(std::forward<A>(argument));
};

/// Gantry's own types take the caller's line too, for when they are empty.
template <class A>
inline decltype(auto) device_form(A&& argument, Where where) {
  using Trait = ToDevice<std::remove_cvref_t<A>>;
  if constexpr (requires { Trait::takes_caller; }) {
    return Trait::convert(std::forward<A>(argument), where);
  } else {
    return Trait::convert(std::forward<A>(argument));
  }
}

/// The extent of an argument that is no buffer or view.
inline constexpr std::size_t unknown_extent = SIZE_MAX;

template <class A>
concept HasExtent = requires(const A& argument) { ToDevice<A>::size_bytes(argument); };

/// How many bytes lie behind the pointer that an argument becomes.
template <class A>
std::size_t extent_of([[maybe_unused]] const A& argument) {
  if constexpr (HasExtent<A>) {
    return ToDevice<A>::size_bytes(argument);
  } else {
    return unknown_extent;
  }
}

/// An integer, or an unscoped enumerator, which C++ itself treats as one.
template <class A>
concept Integer = Integral<A> || (std::is_enum_v<A> && std::is_convertible_v<A, int>);

// In this file, `min` and `max` stand in parentheses because windows.h has macros of those names.
template <class To, class From>
constexpr bool fits(From value) {
  using Target = std::numeric_limits<To>;
  using Source = std::numeric_limits<From>;
  if constexpr (Source::is_signed && !Target::is_signed) {
    if (value < 0) return false;
  } else if constexpr (Source::is_signed && Target::digits < Source::digits) {
    if (value < static_cast<From>((Target::min)())) return false;
  }
  if constexpr (Target::digits < Source::digits) return value <= static_cast<From>((Target::max)());
  return true;
}

template <class P, class A>
P convert_integer(A argument, Site site) {
  if constexpr (std::is_enum_v<P>) {
    return P{convert_integer<std::underlying_type_t<P>>(argument, site)};
  } else if constexpr (std::is_enum_v<A>) {
    return convert_integer<P>(static_cast<std::underlying_type_t<A>>(argument), site);
  } else {
    if (!fits<P>(argument)) refuse_value(site, outline_of<P>, static_cast<long double>(argument));
    return static_cast<P>(argument);  // NOLINT(bugprone-signed-char-misuse)
  }
}

template <class P, class A>
P convert_floating(A argument, Site site) {
  const auto value = static_cast<P>(argument);
  if constexpr (std::is_floating_point_v<A> && sizeof(A) > sizeof(P)) {
    // What rounds to the largest finite value is no overflow, so the result is what is judged.
    constexpr P largest = (std::numeric_limits<P>::max)();
    constexpr A finite = (std::numeric_limits<A>::max)();
    if ((value > largest || value < -largest) && argument <= finite && argument >= -finite) {
      refuse_value(site, outline_of<P>, static_cast<long double>(argument));
    }
  } else if constexpr (std::numeric_limits<A>::digits >= std::numeric_limits<P>::max_exponent) {
    // Of the integers, only an unsigned __int128 can overflow, and only a float.
    if (value > (std::numeric_limits<P>::max)())
      refuse_value(site, outline_of<P>, static_cast<long double>(argument));
  }
  return value;
}

template <class P>
concept NarrowFloat = std::is_same_v<P, ::__half> || std::is_same_v<P, ::__nv_bfloat16>;

template <class A>
concept Number = std::is_floating_point_v<A> || (Integral<A> && !std::is_same_v<A, bool>);

template <class T, class A>
constexpr Mismatch pointer_mismatch() {
  if constexpr (std::is_convertible_v<A, DevicePtr<T>>) {
    return Mismatch::none;
  } else if constexpr (std::is_pointer_v<A> || std::is_array_v<A>) {
    return Mismatch::host_pointer;
  } else if constexpr (Pointer<A>) {
    return PointeeConverts<std::remove_const_t<Pointee<A>>, T> ? Mismatch::dropped_const
                                                               : Mismatch::other_pointee;
  } else {
    return std::is_arithmetic_v<A> ? Mismatch::number_for_pointer : Mismatch::not_a_pointer;
  }
}

/// Why parameter P does not accept an A.
template <class P, class A>
constexpr Mismatch mismatch() {
  using Given = std::remove_cvref_t<A>;
  if constexpr (std::is_same_v<Given, P> && !Pointer<P>) {
    return Mismatch::none;
  } else if constexpr (HasDeviceForm<A>) {
    return mismatch<P, decltype(ToDevice<Given>::convert(std::declval<A>()))>();
  } else if constexpr (IsWildcard<P>) {
    return Wildcard<P>::template mismatch<Given>();
  } else if constexpr (Pointer<P>) {
    return pointer_mismatch<Pointee<P>, Given>();
  } else if constexpr (Integral<P> || AbiSized<P>) {
    if (std::is_floating_point_v<Given>) return Mismatch::floating_for_integer;
    return Integer<Given> ? Mismatch::none : Mismatch::not_an_integer;
  } else if constexpr (std::is_floating_point_v<P> || NarrowFloat<P>) {
    return Number<Given> ? Mismatch::none : Mismatch::not_a_number;
  } else {
    return Mismatch::other_type;
  }
}

/// The value that parameter P gets from `argument`, or an object with the same bytes. It is a
/// reference where that is a P already.
template <class P, class A>
inline decltype(auto) convert(A&& argument, [[maybe_unused]] Site site) {
  using Given = std::remove_cvref_t<A>;
  if constexpr (mismatch<P, A>() != Mismatch::none) {
    check_argument<NoIndex, P, A, mismatch<P, A>()>();
    return nullptr;
  } else if constexpr (std::is_same_v<Given, P> && !Pointer<P>) {
    return static_cast<const P&>(argument);
  } else if constexpr (HasDeviceForm<A>) {
    if constexpr (requires { ToDevice<Given>::takes_caller; }) {
      if (!argument) refuse_empty_argument(*site.owner, site.index, site.where);
    }
    // By value: the device form is a temporary of this call.
    return [](auto value) {
      return value;
    }(convert<P>(device_form(std::forward<A>(argument), site.where), site));
  } else if constexpr (IsWildcard<P>) {
    return Wildcard<P>::from(argument, site);
  } else if constexpr (Pointer<P>) {
    return static_cast<DevicePtr<Pointee<P>>>(std::as_const(argument));
  } else if constexpr (NarrowFloat<P>) {
    constexpr int fraction_bits = std::is_same_v<P, ::__half> ? 10 : 7;
    return round_to_16_bits(static_cast<double>(argument), fraction_bits, site, outline_of<P>);
  } else if constexpr (std::is_floating_point_v<P>) {
    return convert_floating<P>(argument, site);
  } else {
    return convert_integer<P>(argument, site);
  }
}

/// Converts the arguments to the declared types and hands `use` an array of their addresses, which
/// are good until it returns.
template <class... Params, class Use, class... Args>
decltype(auto) with_converted(TypeList<Params...> /*params*/, const std::string_view& kernel,
                              Where where, Use use, Args&&... arguments) {
  static_assert(sizeof...(Args) == sizeof...(Params),
                "gantry: the number of arguments is not the number of parameters in the signature");
  const auto take_addresses = [&](const auto&... values) -> decltype(auto) {
    const void* addresses[sizeof...(values) + (sizeof...(values) == 0)] = {
        static_cast<const void*>(__builtin_addressof(values))...};
    return use(addresses);
  };
  if constexpr (sizeof...(Args) == sizeof...(Params)) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) -> decltype(auto) {
      if constexpr (((mismatch<Params, Args>() == Mismatch::none) && ...)) {
        return take_addresses(
            convert<Params>(std::forward<Args>(arguments), {&kernel, I, where})...);
      } else {
        (check_argument<ArgumentIndex<I>, Params, Args, mismatch<Params, Args>()>(), ...);
        return take_addresses();
      }
    }(std::index_sequence_for<Params...>{});
  } else {
    return take_addresses();
  }
}

}  // namespace gantry::detail
