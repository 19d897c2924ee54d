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
  return type.name.starts_with("struct{") || type.name == "enum{}";
}

/// The type as a person writes it, the same from every compiler: "const unsigned long*".
std::string spelling(const Type& type);

/// The field's name, or "#2" where names are not known.
std::string field_label(const Type& record, std::size_t index);

std::string_view spelling(Abi abi);

}  // namespace gantry::detail
