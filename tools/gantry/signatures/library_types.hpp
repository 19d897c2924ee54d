#pragma once

#include <functional>

#include "abi/type_store.hpp"

namespace gantry::program {

/// `std::dynamic_extent`, as a mangled name has it.
inline constexpr std::string_view dynamic_extent = "18446744073709551615";

/// The type that a template argument spells. It has size 0 if it is unknown, or no type.
using ArgumentReader = std::function<const detail::Type&(std::string_view spelling)>;

/// An instance of `span`, `complex`, `array`, `pair` or `mdspan` in `cuda::std` or `std`, of
/// `thrust::complex`, or of Gantry's `Untyped` or `AnyInteger`, by its canonical name. It has size
/// 0 where the arguments do not settle the size. Null for any other name.
const detail::Type* library_type(std::string_view name, const ArgumentReader& read,
                                 detail::TypeStore& store);

}  // namespace gantry::program
