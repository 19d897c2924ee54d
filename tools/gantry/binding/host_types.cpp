#include "binding/host_types.hpp"

#include <algorithm>
#include <bit>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "signatures/known_types.hpp"

namespace gantry::program {
namespace {

using detail::Kind;
using detail::str_format;
using detail::Type;

std::string untyped(std::size_t size) { return str_format("gantry::Untyped<{}>", size); }

/// The spelling of a built-in type, unless the name is none, or not of that kind.
std::string builtin(std::string_view name, Kind kind) {
  const detail::SpelledType type = detail::parse_type(name);
  if (type.kind != kind || kind == Kind::opaque || !type.pointers.empty()) return "";
  if (type.size <= 8) return type.base;
  // The words `__int128` are no standard C++.
  return kind == Kind::floating ? "" : number_like({.kind = kind, .size = type.size});
}

/// The standard's typedef that the source wrote, if it means the same to this host.
std::string standard_alias(const Type& type) {
  if (type.declaration == nullptr || type.kind == Kind::floating) return "";
  const std::string alias = str_format("std::{}", detail::unqualified(type.declaration->alias));
  const bool is_signed = type.kind == Kind::signed_integer;
  const bool is_size = type.size == sizeof(std::size_t) &&
                       (alias == (is_signed ? "std::ptrdiff_t" : "std::size_t") ||
                        alias == (is_signed ? "std::intptr_t" : "std::uintptr_t"));
  return is_size || alias == number_like(type) ? alias : "";
}

std::string number_from_source(const Type& type) {
  if (std::string alias = standard_alias(type); !alias.empty()) return alias;
  if (type.is_wildcard) return number_like(type);
  const std::string own = builtin(detail::canonical(type.name), type.kind);
  // Code that was compiled on another system may have another long.
  const bool is_other_long = (own == "long" || own == "unsigned long") && type.size != sizeof(long);
  return own.empty() || is_other_long ? number_like(type) : own;
}

std::string from_declaration(const Value& value) {
  if (value.is_aggregate) return untyped(value.size);
  if (value.size == 8 && (value.kind == DeclaredKind::pointer || value.used_as_address) &&
      value.kind != DeclaredKind::floating)
    return "const void*";
  if (value.ptx_type == ".f32" && value.size == 4) return "float";
  if (value.ptx_type == ".f64" && value.size == 8) return "double";
  const bool is_integer =
      value.kind == DeclaredKind::integer && value.size <= 8 && std::has_single_bit(value.size);
  return is_integer ? str_format("gantry::AnyInteger<{}>", value.size) : untyped(value.size);
}

/// What `T` and `T const` need to be, to be followed by a star.
std::string with_const(const std::string& type, bool is_const) {
  if (!is_const) return type;
  return type.ends_with('*') ? type + " const" : "const " + type;
}

/// DWARF tells no alignment, so that of a class may have to come from its members.
std::size_t likely_alignment(const Type& type) {
  if (type.align != 0) return type.align;
  if (type.kind == Kind::array) return likely_alignment(*type.element);
  std::size_t align = 1;
  for (const detail::Member& member : members_of(type))
    align = std::max(align, likely_alignment(*member.type));
  return align;
}

/// Looks through a library's class for the user's type that it holds or points to.
const Type* find_part(const Type& whole, std::string_view name, std::set<const Type*>& seen) {
  if (!seen.insert(&whole).second) return nullptr;
  if (whole.element != nullptr) return find_part(*whole.element, name, seen);
  // DWARF may have the name without its namespace.
  const std::string own = detail::canonical(whole.name);
  if (own == name || name.ends_with("::" + own)) return &whole;
  for (const detail::Member& member : members_of(whole)) {
    if (const Type* part = find_part(*member.type, name, seen)) return part;
  }
  return nullptr;
}

}  // namespace

std::string number_like(const Type& type) {
  if (type.kind == Kind::boolean) return "bool";
  if (type.kind == Kind::floating && type.size == 4) return "float";
  if (type.kind == Kind::floating) return type.size == 8 ? "double" : "";
  if (type.size == 16) return type.kind == Kind::signed_integer ? "__int128_t" : "__uint128_t";
  if (type.size > 8 || !std::has_single_bit(type.size)) return "";
  return str_format("std::{}int{}_t", type.kind == Kind::signed_integer ? "" : "u", type.size * 8);
}

std::string take_extents(const Type*& type) {
  std::string extents;
  for (; type->kind == Kind::array; type = type->element)
    extents += str_format("[{}]", type->size / type->element->size);
  return extents;
}

HostTypes::Spelling HostTypes::declared_elsewhere(const std::string& name, const Type* type,
                                                  Use use) {
  detail::TypeStore store;
  if (const std::string_view header = toolkit_header_of(name); !header.empty()) {
    // A struct of the user's own may have the name of one of the toolkit's.
    const Type& known = *known_type(name, store);
    if (type == nullptr || type->size == 0 || type->size == known.size) {
      headers_.emplace(header);
      return {name == "CUtensorMap_st" ? "::CUtensorMap" : "::" + name, known.align,
              name != "__half2" && name != "__nv_bfloat162"};
    }
  }
  std::string spelled = library_type(name, type, use);
  if (spelled.empty() && users_own_ && is_plain_type_name(name)) spelled = "::" + name;
  return {spelled, type != nullptr ? likely_alignment(*type) : 1};
}

std::string HostTypes::pointee(const Type& pointer, Use use, std::string_view hint) {
  const Type& element = *pointer.element;
  const bool is_spelled = element.kind != Kind::array && element.kind != Kind::nothing;
  const std::string type = is_spelled ? from_source(element, use, hint).text : "";
  return with_const(type.empty() ? "void" : type, pointer.points_to_const);
}

HostTypes::Spelling HostTypes::from_source(const Type& type, Use use, std::string_view hint) {
  if (type.kind == Kind::pointer) return {pointee(type, use, hint) + "*", type.size};
  if (!is_compound(type) && !type.is_enum) return {number_from_source(type), type.size};
  if (is_unknown(type)) return {};
  if (type.declaration != nullptr && type.declaration->definition != nullptr)
    return from_source(*type.declaration->definition, use, hint);
  if (!is_unnamed(type)) {
    Spelling declared = declared_elsewhere(detail::canonical(type.name), &type, use);
    if (!declared.text.empty()) return declared;
  }
  if (type.size == 0 || (type.is_enum && number_like(type).empty())) return {};
  const bool has_enumerators =
      type.declaration != nullptr && !type.declaration->enumerators.empty();
  if (type.is_enum && is_unnamed(type) && !has_enumerators) return {number_like(type), type.size};
  return mirror(type, use, hint);
}

std::string HostTypes::class_named(const std::string& name, const Type* context, Use use) {
  std::set<const Type*> seen;
  const Type* part = context != nullptr ? find_part(*context, name, seen) : nullptr;
  // This name has its namespaces, which that of the part may lack.
  const std::string type = declared_elsewhere(name, part, use).text;
  return type.empty() && part != nullptr ? from_source(*part, use, "").text : type;
}

std::string HostTypes::from_name(const detail::SpelledType& spelled, const Type* context, Use use) {
  if (!spelled.is_known) return "";
  std::string type = spelled.kind == Kind::opaque ? class_named(spelled.base, context, use)
                                                  : builtin(spelled.base, spelled.kind);
  if (type.empty() && !spelled.pointers.empty()) type = "void";
  for (std::size_t level = spelled.pointers.size(); level-- > 0;)
    type = with_const(type, spelled.pointers[level]) + "*";
  return type;
}

std::string HostTypes::parameter(const Value& value, const detail::SpelledType* spelled) {
  std::string type =
      value.source != nullptr ? from_source(*value.source, Use::value, value.name).text : "";
  if (type.empty() && spelled != nullptr) {
    // Code for Windows has a narrower long.
    const bool is_other_long = spelled->is_known && spelled->pointers.empty() &&
                               spelled->kind != Kind::opaque && spelled->size == 0 &&
                               value.size != sizeof(long);
    type = is_other_long ? number_like({.kind = spelled->kind, .size = value.size})
                         : from_name(*spelled, nullptr, Use::value);
  }
  define_pointees();
  return type.empty() ? from_declaration(value) : type;
}

std::string HostTypes::variable(const Value& value, std::string_view name) {
  if (const Type* element = value.source) {
    const std::string extents = take_extents(element);
    const std::string type = from_source(*element, Use::value, name).text;
    define_pointees();
    return type.empty() ? untyped(value.size) : type + extents;
  }
  if (value.ptx_type != ".f32" && value.ptx_type != ".f64") return untyped(value.size);
  const std::size_t width = value.ptx_type == ".f32" ? 4 : 8;
  return str_format("{}{}", width == 4 ? "float" : "double",
                    value.size == width ? "" : str_format("[{}]", value.size / width));
}

}  // namespace gantry::program
