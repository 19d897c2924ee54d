#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include <gantry/abi/convert.hpp>

// Parameter types for where an image does not tell the real ones. `gantry bind` writes them.

namespace gantry {

/// An integer of `Size` bytes whose sign is unknown. It takes any integer that fits with or without
/// a sign. At the size of a pointer it takes a pointer or a handle too, as PTX declares them alike.
template <std::size_t Size>
struct AnyInteger {
  static_assert(Size == 1 || Size == 2 || Size == 4 || Size == 8);
  alignas(Size) unsigned char bytes[Size];
};

/// `Size` bytes of an unknown type. It takes any value of exactly that size, unconverted.
template <std::size_t Size>
struct Untyped {
  unsigned char bytes[Size];
};

namespace detail {

template <class P, class Value>
P with_bytes_of(const Value& value) {
  P parameter;
  std::memcpy(parameter.bytes, static_cast<const void*>(__builtin_addressof(value)), sizeof(P));
  return parameter;
}

template <class A>
concept MeansPointer = Pointer<A> || std::is_null_pointer_v<A>;

template <class P, class A>
P with_address_of(const A& argument) {
  static_assert(sizeof(P) == sizeof(void*),
                "gantry: a pointer was passed for a parameter of another size");
  return with_bytes_of<P>(convert_pointer<const void>(argument));
}

template <std::size_t Size>
struct Wildcard<AnyInteger<Size>> {
  static constexpr Type type{.kind = Kind::unsigned_integer,
                             .is_wildcard = true,
                             .size = Size,
                             .align = Size,
                             .name = type_name<AnyInteger<Size>>()};

  template <class A>
  static AnyInteger<Size> from(const A& argument, Site site) {
    using P = AnyInteger<Size>;
    if constexpr (MeansPointer<A>) {
      return with_address_of<P>(argument);
    } else if constexpr (std::is_enum_v<A>) {
      return from(static_cast<std::underlying_type_t<A>>(argument), site);
    } else {
      static_assert(Integral<A>, "gantry: an integer parameter takes an integer");
      if constexpr (Integral<A> && Size < sizeof(A)) {
        // From the place of the sign bit up, a value that fits is -1, 0 or 1.
        const auto top = argument >> ((8 * Size) - 1);
        const bool is_in_range = top + 1 == 0 || top == 0 || top == 1;
        if (!is_in_range) refuse_value(site, type, static_cast<long double>(argument));
      }
      return with_bytes_of<P>(static_cast<unsigned long long>(argument));
    }
  }
};

template <std::size_t Size>
struct Wildcard<Untyped<Size>> {
  static constexpr Type type{.is_wildcard = true, .size = Size, .name = type_name<Untyped<Size>>()};

  template <class A>
  static Untyped<Size> from(const A& argument, Site /*site*/) {
    if constexpr (MeansPointer<A>) {
      return with_address_of<Untyped<Size>>(argument);
    } else {
      static_assert(sizeof(A) == Size,
                    "gantry: the argument is not of the parameter's size; its type is unknown, so "
                    "nothing is converted");
      static_assert(is_bytewise<A>(), "gantry: this argument is not trivially copyable");
      return with_bytes_of<Untyped<Size>>(argument);
    }
  }
};

}  // namespace detail
}  // namespace gantry
