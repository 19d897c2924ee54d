#pragma once

#include <cstddef>
#include <cstdint>

#include <gantry/detail/cxx20.hpp>

// What the compiler says of an argument that its parameter does not accept.
namespace gantry::detail {

enum class Mismatch : std::uint8_t {
  none,
  host_pointer,
  number_for_pointer,
  dropped_const,
  other_pointee,
  not_a_pointer,
  floating_for_integer,
  not_an_integer,
  not_a_number,
  other_type,
  pointer_for_other_size,
  other_size,
  not_bytewise,
};

/// Counted from 0, as in every message.
template <std::size_t Index>
struct ArgumentIndex {};

/// A value that is no argument of a typed launch.
struct NoIndex {};

/// Does not compile unless `Why` is `none`. A compiler prints this function's template arguments
/// with the message, and they are there to tell the reader which argument is meant, and both types.
template <class Which, class ParameterType, class ArgumentType, Mismatch Why>
constexpr void check_argument() {
  static_assert(Why != Mismatch::host_pointer,
                "gantry: a host pointer was passed for a device pointer; pass a buffer, or "
                "gantry::device_ptr(p) if the device can reach that memory");
  static_assert(Why != Mismatch::number_for_pointer,
                "gantry: a number was passed for a pointer; wrap a CUdeviceptr in "
                "gantry::device_ptr<T>(p), and write nullptr for none");
  static_assert(Why != Mismatch::dropped_const,
                "gantry: const memory was passed for a pointer that the kernel may write to");
  static_assert(Why != Mismatch::other_pointee,
                "gantry: the argument's element type is not what the parameter points to");
  static_assert(Why != Mismatch::not_a_pointer,
                "gantry: a pointer parameter takes a buffer, a view, a DevicePtr or nullptr; "
                "for a type of your own, specialise gantry::ToDevice");
  static_assert(Why != Mismatch::floating_for_integer,
                "gantry: a floating value was passed for an integer parameter; round it first");
  static_assert(Why != Mismatch::not_an_integer, "gantry: an integer parameter takes an integer");
  static_assert(Why != Mismatch::not_a_number,
                "gantry: a floating parameter takes a number, which bool is not");
  static_assert(Why != Mismatch::other_type,
                "gantry: a struct, enum or handle parameter takes exactly its own type; to pass "
                "another, specialise gantry::ToDevice");
  static_assert(Why != Mismatch::pointer_for_other_size,
                "gantry: a pointer was passed for a parameter of another size");
  static_assert(Why != Mismatch::other_size,
                "gantry: the argument is not of the parameter's size; its type is unknown, so "
                "nothing is converted");
  static_assert(Why != Mismatch::not_bytewise, "gantry: this argument is not trivially copyable");
}

}  // namespace gantry::detail
