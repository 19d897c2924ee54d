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
  alignas(Size) unsigned char bytes[Size];  ///< the value, in little-endian order
};

/// `Size` bytes of an unknown type. It takes any value of exactly that size, unconverted.
template <std::size_t Size>
struct Untyped {
  unsigned char bytes[Size];  ///< a copy of the argument's bytes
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

template <std::size_t Size, class A>
constexpr Mismatch address_mismatch() {
  return Size == sizeof(void*) ? pointer_mismatch<const void, A>()
                               : Mismatch::pointer_for_other_size;
}

template <std::size_t Size>
struct Wildcard<AnyInteger<Size>> {
  static constexpr Type type{.kind = Kind::unsigned_integer,
                             .is_wildcard = true,
                             .size = Size,
                             .align = Size,
                             .name = type_name<AnyInteger<Size>>()};

  template <class A>
  static constexpr Mismatch mismatch() {
    if (MeansPointer<A>) return address_mismatch<Size, A>();
    return Integral<A> || std::is_enum_v<A> ? Mismatch::none : Mismatch::not_an_integer;
  }

  template <class A>
  static AnyInteger<Size> from(const A& argument, Site site) {
    using P = AnyInteger<Size>;
    if constexpr (MeansPointer<A>) {
      return with_bytes_of<P>(DevicePtr<const void>{argument});
    } else if constexpr (std::is_enum_v<A>) {
      return from(static_cast<std::underlying_type_t<A>>(argument), site);
    } else {
      if constexpr (Size < sizeof(A)) {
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
  static constexpr Mismatch mismatch() {
    if (MeansPointer<A>) return address_mismatch<Size, A>();
    if (sizeof(A) != Size) return Mismatch::other_size;
    return is_bytewise<A>() ? Mismatch::none : Mismatch::not_bytewise;
  }

  template <class A>
  static Untyped<Size> from(const A& argument, Site /*site*/) {
    if constexpr (MeansPointer<A>) {
      return with_bytes_of<Untyped<Size>>(DevicePtr<const void>{argument});
    } else {
      return with_bytes_of<Untyped<Size>>(argument);
    }
  }
};

}  // namespace detail
}  // namespace gantry
