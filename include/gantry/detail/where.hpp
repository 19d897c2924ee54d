#pragma once

#include <source_location>
#include <type_traits>

#include <gantry/detail/cxx20.hpp>

namespace gantry::detail {

using Where = std::source_location;

/// A leading argument that brings the caller's line along, for variadic functions, which have no
/// place for a trailing default argument.
template <class T>
struct Located {
  template <class U>
    requires std::is_constructible_v<T, const U&>
  Located(const U& from, Where caller = Where::current()) : value(from), where(caller) {}

  T value;
  Where where;
};

}  // namespace gantry::detail
