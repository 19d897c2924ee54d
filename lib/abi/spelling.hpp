#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <gantry/abi/abi.hpp>
#include <gantry/abi/type.hpp>

namespace gantry::detail {

inline std::span<const Field> fields(const Type& type) { return {type.fields, type.field_count}; }

/// Booleans and enums too: to PTX they are all the same.
inline bool is_integer(const Type& type) {
  return type.kind == Kind::boolean || type.kind == Kind::signed_integer ||
         type.kind == Kind::unsigned_integer;
}

inline bool is_compound(const Type& type) {
  return type.kind == Kind::array || type.kind == Kind::record || type.kind == Kind::opaque;
}

/// A type that a signature in text spells out in place, or whose name the compiler did not tell.
inline bool is_unnamed(const Type& type) {
  return type.name.starts_with("struct{") || type.name.starts_with("union{") ||
         type.name == "enum{}";
}

/// A function is only ever a pointee, and has only its name: "float (float)".
bool is_function(const Type& type);

/// A compiler may describe a function as const, since it cannot be written to.
inline bool points_to_const(const Type& pointer) {
  return pointer.points_to_const && !is_function(*pointer.element);
}

/// The type as a person writes it, the same from every compiler: "const unsigned long*".
std::string spelling(const Type& type);

/// The field's name, or "#2" where names are not known.
std::string field_label(const Type& record, std::size_t index);

std::string_view spelling(Abi abi);

}  // namespace gantry::detail
