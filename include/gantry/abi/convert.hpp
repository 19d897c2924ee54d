#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gantry/abi/describe.hpp>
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

template <class A>
concept HasDeviceForm = requires(A&& argument) {
  ToDevice<std::remove_cvref_t<A>>::convert(std::forward<A>(argument));
};

/// Gantry's own types take the caller's line too, for when they were moved from.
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

template <class To, class From>
constexpr bool fits(From value) {
  using Target = std::numeric_limits<To>;
  using Source = std::numeric_limits<From>;
  if constexpr (Source::is_signed && !Target::is_signed) {
    if (value < 0) return false;
  } else if constexpr (Source::is_signed && Target::digits < Source::digits) {
    if (value < static_cast<From>(Target::min())) return false;
  }
  if constexpr (Target::digits < Source::digits) return value <= static_cast<From>(Target::max());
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
    constexpr P largest = std::numeric_limits<P>::max();
    constexpr A finite = std::numeric_limits<A>::max();
    if ((value > largest || value < -largest) && argument <= finite && argument >= -finite) {
      refuse_value(site, outline_of<P>, static_cast<long double>(argument));
    }
  } else if constexpr (std::numeric_limits<A>::digits >= std::numeric_limits<P>::max_exponent) {
    // Of the integers, only an unsigned __int128 can overflow, and only a float.
    if (value > std::numeric_limits<P>::max())
      refuse_value(site, outline_of<P>, static_cast<long double>(argument));
  }
  return value;
}

template <class T, class A>
DevicePtr<T> convert_pointer(const A& argument) {
  if constexpr (std::is_convertible_v<A, DevicePtr<T>>) {
    return argument;
  } else {
    if constexpr (std::is_pointer_v<A> || std::is_array_v<A>) {
      static_assert(!std::is_same_v<A, A>,
                    "gantry: a host pointer was passed for a device pointer; pass a buffer, or "
                    "gantry::device_ptr(p) if the device can reach that memory");
    } else if constexpr (std::is_arithmetic_v<A>) {
      static_assert(!std::is_same_v<A, A>,
                    "gantry: a number was passed for a pointer; wrap a CUdeviceptr in "
                    "gantry::device_ptr<T>(p), and write nullptr for none");
    } else if constexpr (Pointer<A>) {
      constexpr bool only_const = PointeeConverts<std::remove_const_t<Pointee<A>>, T>;
      static_assert(!only_const,
                    "gantry: const memory was passed for a pointer that the kernel may write to");
      static_assert(only_const,
                    "gantry: the argument's element type is not what the parameter points to");
    } else {
      static_assert(!std::is_same_v<A, A>,
                    "gantry: a pointer parameter takes a buffer, a view, a DevicePtr or nullptr; "
                    "for a type of your own, specialise gantry::ToDevice");
    }
    return {};
  }
}

/// The value that parameter P gets from `argument`: a reference where it is a P already.
template <class P, class A>
inline decltype(auto) convert(A&& argument, [[maybe_unused]] Site site) {
  using Given = std::remove_cvref_t<A>;
  if constexpr (std::is_same_v<Given, P> && !Pointer<P>) {
    return static_cast<const P&>(argument);
  } else if constexpr (HasDeviceForm<A>) {
    // By value: the device form is a temporary of this call.
    return [](auto value) {
      return value;
    }(convert<P>(device_form(std::forward<A>(argument), site.where), site));
  } else if constexpr (IsWildcard<P>) {
    return Wildcard<P>::from(argument, site);
  } else if constexpr (Pointer<P>) {
    return convert_pointer<Pointee<P>>(argument);
  } else if constexpr (Integral<P> || AbiSized<P>) {
    static_assert(!std::is_floating_point_v<Given>,
                  "gantry: a floating value was passed for an integer parameter; round it first");
    static_assert(std::is_floating_point_v<Given> || Integer<Given>,
                  "gantry: an integer parameter takes an integer");
    if constexpr (Integer<Given>) {
      return convert_integer<P>(argument, site);
    } else {
      return P{};
    }
  } else if constexpr (std::is_floating_point_v<P>) {
    constexpr bool number =
        std::is_floating_point_v<Given> || (Integral<Given> && !std::is_same_v<Given, bool>);
    static_assert(number, "gantry: a floating parameter takes a number, which bool is not");
    if constexpr (number) {
      return convert_floating<P>(argument, site);
    } else {
      return P{};
    }
  } else {
    static_assert(std::is_same_v<Given, P>,
                  "gantry: a struct, enum or handle parameter takes exactly its own type; to pass "
                  "another, specialise gantry::ToDevice");
    return nullptr;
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
      return take_addresses(convert<Params>(std::forward<Args>(arguments), {&kernel, I, where})...);
    }(std::index_sequence_for<Params...>{});
  } else {
    return take_addresses();
  }
}

}  // namespace gantry::detail
