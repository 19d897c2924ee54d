#include "host_types.hpp"

#include <algorithm>
#include <bit>

#include "abi/layout.hpp"
#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "known_types.hpp"

namespace gantry::program {
namespace {

using detail::Kind;
using detail::text;
using detail::Type;

std::string untyped(std::size_t size) { return text("gantry::Untyped<{}>", size); }

/// The spelling of a built-in type, unless the name is none, or not of that kind.
std::string builtin(std::string_view name, Kind kind) {
  const detail::SpelledType type = detail::parse_type(name);
  const bool is_portable = type.kind != Kind::opaque && type.size <= 8 && type.pointers.empty();
  return is_portable && type.kind == kind ? type.base : "";
}

std::string number_like(const Type& type) {
  if (type.kind == Kind::boolean) return "bool";
  if (type.kind == Kind::floating) return type.size == 4 ? "float" : type.size == 8 ? "double" : "";
  if (type.size == 16) return type.kind == Kind::signed_integer ? "__int128_t" : "__uint128_t";
  if (type.size > 8 || !std::has_single_bit(type.size)) return "";
  return text("std::{}int{}_t", type.kind == Kind::signed_integer ? "" : "u", type.size * 8);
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
  return is_integer ? text("gantry::AnyInteger<{}>", value.size) : untyped(value.size);
}

std::string extents_of(const Type*& type) {
  std::string extents;
  for (; type->kind == Kind::array; type = type->element)
    extents += text("[{}]", type->size / type->element->size);
  return extents;
}

/// What `T` and `T const` need to be, to be followed by a star.
std::string with_const(const std::string& type, bool is_const) {
  return !is_const ? type : type.ends_with('*') ? type + " const" : "const " + type;
}

}  // namespace

std::string HostTypes::declared_elsewhere(const std::string& name) {
  if (const std::string_view header = toolkit_header_of(name); !header.empty()) {
    headers_.insert(header);
    return "::" + name;
  }
  return users_own_ && is_plain_type_name(name) ? "::" + name : "";
}

std::string HostTypes::pointee(const Type& pointer) {
  const Type& element = *pointer.element;
  const std::string type =
      element.kind == Kind::array || element.kind == Kind::nothing ? "" : from_source(element);
  return with_const(type.empty() ? "void" : type, pointer.points_to_const);
}

std::string HostTypes::from_source(const Type& type) {
  if (type.kind == Kind::pointer) return pointee(type) + "*";
  const std::string name = detail::canonical(type.name);
  if (!is_compound(type) && (!type.is_enum || is_unnamed(type))) {
    const std::string own = builtin(name, type.kind);
    // Code that was compiled on another system may have another long.
    const bool is_other_long =
        (own == "long" || own == "unsigned long") && type.size != sizeof(long);
    return own.empty() || is_other_long ? number_like(type) : own;
  }
  std::string declared = declared_elsewhere(name);
  if (!declared.empty() || type.size == 0) return declared;
  return type.is_enum && number_like(type).empty() ? "" : mirror(type);
}

/// A struct that a field points to is described without its own fields, so it gets a mirror only
/// once something has them.
std::string HostTypes::mirror(const Type& type) {
  const std::string original = detail::canonical(type.name);
  if (type.kind == Kind::opaque && !mirrors_.contains(original)) return "";
  if (unfinished_.erase(original) != 0) definitions_ += text("struct {};\n", mirrors_[original]);
  const auto [known, is_new] = mirrors_.try_emplace(original);
  if (!is_new) return known->second;

  const std::string name = known->second = scope_.claim(original);
  const std::string note = name == original ? "" : text("/// {}\n", comment_text(original));
  if (type.is_enum) {
    definitions_ += text("{}enum class {} : {} {{}};\n\n", note, name, number_like(type));
    return name;
  }
  std::size_t natural = 1;
  bool is_packed = false;
  for (const detail::Field& field : fields(type)) {
    natural = std::max(natural, field.type->align);
    is_packed = is_packed || field.type->align > type.align ||
                detail::align_up(field.offset, field.type->align) != field.offset;
  }
  unfinished_.insert(original);
  const std::string members = mirrored_fields(type, is_packed);
  unfinished_.erase(original);
  const std::string align =
      type.align != (is_packed ? 1 : natural) ? text("alignas({}) ", type.align) : "";
  const std::string definition = text("{}struct {}{} {{\n{}}};\n", note, align, name, members);
  definitions_ +=
      is_packed ? text("#pragma pack(push, 1)\n{}#pragma pack(pop)\n", definition) : definition;
  definitions_ += text("static_assert(sizeof({}) == {});\n\n", name, type.size);
  return name;
}

std::string HostTypes::mirrored_fields(const Type& record, bool is_packed) {
  Scope names;
  std::string lines;
  std::size_t end = 0;
  // Private members, unions and bit-fields are not described, so their bytes stay bytes.
  const auto reach = [&](std::size_t offset, std::size_t align) {
    if (detail::align_up(end, is_packed ? 1 : align) < offset)
      lines += text("  unsigned char {}[{}] = {{}};\n", names.claim(text("bytes_at_{}", end)),
                    offset - end);
  };
  for (const detail::Field& field : fields(record)) {
    reach(field.offset, field.type->align);
    const std::string name =
        is_usable_name(field.name) ? std::string(field.name) : names.claim(field.name);
    lines += text("  {};\n", member(*field.type, name, is_packed));
    end = field.offset + field.type->size;
  }
  reach(record.size, record.align);
  return lines;
}

std::string HostTypes::member(const Type& type, const std::string& name, bool is_packed) {
  const Type* element = &type;
  const std::string extents = extents_of(element);
  const std::string spelled = element->kind == Kind::pointer
                                  ? text("gantry::DevicePtr<{}>", pointee(*element))
                                  : from_source(*element);
  // A member may not hide the type that it has.
  if (!spelled.empty())
    return text("{}{} {}{}", spelled == name ? (element->is_enum ? "enum " : "struct ") : "",
                spelled, name, extents);
  return text("{}unsigned char {}[{}]", is_packed ? "" : text("alignas({}) ", type.align), name,
              type.size);
}

std::string HostTypes::from_name(const detail::SpelledType& spelled, std::size_t size) {
  if (!spelled.is_known) return "";
  std::string type = spelled.kind == Kind::opaque ? declared_elsewhere(spelled.base)
                                                  : builtin(spelled.base, spelled.kind);
  if (spelled.pointers.empty()) {
    // Code for Windows has a narrower long.
    return spelled.kind != Kind::opaque && spelled.size == 0 && size != sizeof(long)
               ? number_like({.kind = spelled.kind, .size = size})
               : type;
  }
  if (type.empty()) type = "void";
  for (std::size_t level = spelled.pointers.size(); level-- > 0;)
    type = with_const(type, spelled.pointers[level]) + "*";
  return type;
}

std::string HostTypes::parameter(const Value& value, const detail::SpelledType* spelled) {
  const std::string type = value.source != nullptr ? from_source(*value.source)
                           : spelled != nullptr    ? from_name(*spelled, value.size)
                                                   : "";
  return type.empty() ? from_declaration(value) : type;
}

std::string HostTypes::variable(const Value& value) {
  if (const Type* element = value.source) {
    const std::string extents = extents_of(element);
    const std::string type = from_source(*element);
    return type.empty() ? untyped(value.size) : type + extents;
  }
  const std::size_t width = value.ptx_type == ".f32" ? 4 : value.ptx_type == ".f64" ? 8 : 0;
  if (width == 0) return untyped(value.size);
  return text("{}{}", width == 4 ? "float" : "double",
              value.size == width ? "" : text("[{}]", value.size / width));
}

}  // namespace gantry::program
