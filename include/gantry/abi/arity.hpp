#pragma once

#include <cstddef>
#include <type_traits>

#include <gantry/detail/cxx20.hpp>

// Structured bindings cannot be variadic in C++20, so there is one for each number of fields.
// Boost.PFR has its own, but they fail hard on bit-fields and take their count from a method that
// C arrays defeat.

namespace gantry::detail {

template <class... Types>
struct TypeList {};

/// A struct's field types. `Referable` is false if one is packed, so that no reference binds to it.
template <bool Referable, class... Types>
struct FieldList : TypeList<Types...> {};

/// `takes<T, Next...>`: whether aggregate T takes N empty initialisers, then `Next...`.
/// `types(object)`: the types of its N fields, or void if one is a bit-field.
/// `locate(object, out)`: stores the address of each field. Its test of `out` keeps g++ from taking
/// the binding of a volatile field for a read, which no constant expression may have.
template <std::size_t N>
struct Arity;

template <>
struct Arity<0> {
  template <class T, class... Next>
  static constexpr bool takes = requires { T{Next{}...}; };

  template <class T>
  static FieldList<true> types(T& /*object*/) {
    return {};
  }

  template <class T>
  static constexpr void locate(T& /*object*/, const volatile void** /*out*/) {}
};

// clang-format off
#define GANTRY_BRACES(i) {}
#define GANTRY_NAME(i) f##i
#define GANTRY_TYPE(i) decltype(f##i)
#define GANTRY_SIZE(i) sizeof(f##i)
#define GANTRY_ADDRESS(i) __builtin_addressof(f##i)

// Field names are two octal digits: ROWS_r is r whole rows of eight, COLUMNS_c the start of the next.
#define GANTRY_COLUMNS_1(X, r) X(r##0)
#define GANTRY_COLUMNS_2(X, r) GANTRY_COLUMNS_1(X, r), X(r##1)
#define GANTRY_COLUMNS_3(X, r) GANTRY_COLUMNS_2(X, r), X(r##2)
#define GANTRY_COLUMNS_4(X, r) GANTRY_COLUMNS_3(X, r), X(r##3)
#define GANTRY_COLUMNS_5(X, r) GANTRY_COLUMNS_4(X, r), X(r##4)
#define GANTRY_COLUMNS_6(X, r) GANTRY_COLUMNS_5(X, r), X(r##5)
#define GANTRY_COLUMNS_7(X, r) GANTRY_COLUMNS_6(X, r), X(r##6)
#define GANTRY_COLUMNS_8(X, r) GANTRY_COLUMNS_7(X, r), X(r##7)
#define GANTRY_ROWS_0(X)
#define GANTRY_ROWS_1(X) GANTRY_ROWS_0(X) GANTRY_COLUMNS_8(X, 0),
#define GANTRY_ROWS_2(X) GANTRY_ROWS_1(X) GANTRY_COLUMNS_8(X, 1),
#define GANTRY_ROWS_3(X) GANTRY_ROWS_2(X) GANTRY_COLUMNS_8(X, 2),
#define GANTRY_ROWS_4(X) GANTRY_ROWS_3(X) GANTRY_COLUMNS_8(X, 3),
#define GANTRY_ROWS_5(X) GANTRY_ROWS_4(X) GANTRY_COLUMNS_8(X, 4),
#define GANTRY_ROWS_6(X) GANTRY_ROWS_5(X) GANTRY_COLUMNS_8(X, 5),
#define GANTRY_ROWS_7(X) GANTRY_ROWS_6(X) GANTRY_COLUMNS_8(X, 6),
#define GANTRY_EACH(X, r, c) GANTRY_ROWS_##r(X) GANTRY_COLUMNS_##c(X, r)

#define GANTRY_ARITY(r, c)                                                                      \
  template <>                                                                                   \
  struct Arity<(8 * (r)) + (c)> {                                                               \
    template <class T, class... Next>                                                           \
    static constexpr bool takes = requires { T{GANTRY_EACH(GANTRY_BRACES, r, c), Next{}...}; }; \
                                                                                                \
    template <class T>                                                                          \
    static auto types(T& object) {                                                              \
      [[maybe_unused]] auto& [GANTRY_EACH(GANTRY_NAME, r, c)] = object;                         \
      if constexpr (requires { use_sizes(GANTRY_EACH(GANTRY_SIZE, r, c)); }) {                  \
        constexpr bool referable = requires { refer_to(GANTRY_EACH(GANTRY_NAME, r, c)); };      \
        return FieldList<referable, GANTRY_EACH(GANTRY_TYPE, r, c)>{};                          \
      }                                                                                         \
    }                                                                                           \
                                                                                                \
    template <class T>                                                                          \
    static constexpr void locate(T& object, const volatile void** out) {                        \
      if (out != nullptr) {                                                                     \
        auto& [GANTRY_EACH(GANTRY_NAME, r, c)] = object;                                        \
        store_addresses(out, GANTRY_EACH(GANTRY_ADDRESS, r, c));                                \
      }                                                                                         \
    }                                                                                           \
  };
#define GANTRY_ARITY_ROW(r)                                                   \
  GANTRY_ARITY(r, 1) GANTRY_ARITY(r, 2) GANTRY_ARITY(r, 3) GANTRY_ARITY(r, 4) \
  GANTRY_ARITY(r, 5) GANTRY_ARITY(r, 6) GANTRY_ARITY(r, 7) GANTRY_ARITY(r, 8)

void use_sizes(...);

template <class... Fields>
constexpr void refer_to(Fields&... /*fields*/) {}

/// The cast is of C's kind because it must also drop `__restrict`.
template <class... Fields>
constexpr void store_addresses(const volatile void** out, Fields*... fields) {
  ((*out++ = (const volatile void*)fields), ...);
}

// NOLINTBEGIN(bugprone-sizeof-expression, bugprone-sizeof-container, bugprone-multi-level-implicit-pointer-conversion)
GANTRY_ARITY_ROW(0) GANTRY_ARITY_ROW(1) GANTRY_ARITY_ROW(2) GANTRY_ARITY_ROW(3)
GANTRY_ARITY_ROW(4) GANTRY_ARITY_ROW(5) GANTRY_ARITY_ROW(6) GANTRY_ARITY_ROW(7)
// NOLINTEND(bugprone-sizeof-expression, bugprone-sizeof-container, bugprone-multi-level-implicit-pointer-conversion)
// clang-format on

}  // namespace gantry::detail

#undef GANTRY_BRACES
#undef GANTRY_NAME
#undef GANTRY_TYPE
#undef GANTRY_SIZE
#undef GANTRY_ADDRESS
#undef GANTRY_EACH
#undef GANTRY_ARITY
#undef GANTRY_ARITY_ROW
#undef GANTRY_COLUMNS_1
#undef GANTRY_COLUMNS_2
#undef GANTRY_COLUMNS_3
#undef GANTRY_COLUMNS_4
#undef GANTRY_COLUMNS_5
#undef GANTRY_COLUMNS_6
#undef GANTRY_COLUMNS_7
#undef GANTRY_COLUMNS_8
#undef GANTRY_ROWS_0
#undef GANTRY_ROWS_1
#undef GANTRY_ROWS_2
#undef GANTRY_ROWS_3
#undef GANTRY_ROWS_4
#undef GANTRY_ROWS_5
#undef GANTRY_ROWS_6
#undef GANTRY_ROWS_7
