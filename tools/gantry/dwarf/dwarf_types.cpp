#include "dwarf/dwarf_types.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "abi/spelling.hpp"
#include "check/symbols/names.hpp"
#include "detail/cxx_lexer.hpp"
#include "detail/format.hpp"

namespace gantry::program {
namespace {

using detail::Kind;
using detail::Member;
using detail::str_format;
using detail::Type;

constexpr int deepest_type = 200;

constexpr Type nothing{.kind = Kind::nothing, .name = "void"};
constexpr Type indescribable{.name = "struct{}"};

/// A type without its qualifiers and typedefs.
struct Stripped {
  DwarfEntry type;
  bool is_const = false;
  std::string_view alias = {};  ///< the outermost typedef
};

/// A `gantry::DevicePtr<T>` counts as the `T*` in its union. Any other type is returned as it is.
DwarfEntry without_device_ptr(const DwarfEntry& type) {
  if (type.name().find("DevicePtr") == std::string_view::npos) return type;
  for (const DwarfEntry& member : type.children()) {
    for (const DwarfEntry& alternative : member.type().children()) {
      if (alternative.name() == "gantry_pointer_") return alternative.type();
    }
  }
  return type;
}

Stripped stripped(const DwarfEntry& written) {
  constexpr int wrappers[] = {DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type,
                              DW_TAG_typedef};
  Stripped result{written};
  for (int i = 0; i < deepest_type && std::ranges::count(wrappers, result.type.tag()) != 0; ++i) {
    result.is_const = result.is_const || result.type.tag() == DW_TAG_const_type;
    if (result.alias.empty()) result.alias = result.type.name();
    result.type = result.type.type();
  }
  result.type = without_device_ptr(result.type);
  return result;
}

bool is_pointer_entry(const DwarfEntry& type) {
  return type.tag() == DW_TAG_pointer_type || type.tag() == DW_TAG_reference_type ||
         type.tag() == DW_TAG_rvalue_reference_type;
}

bool is_class_entry(const DwarfEntry& type) {
  return type.tag() == DW_TAG_structure_type || type.tag() == DW_TAG_class_type ||
         type.tag() == DW_TAG_union_type;
}

/// NVIDIA's compilers write a base as a member with a name of their own.
bool is_base_entry(const DwarfEntry& member) {
  return member.tag() == DW_TAG_inheritance || member.name().starts_with("__b_");
}

/// Empty for a type that has no name. Such a type's is made up, as `__C6`, or is mangled and ends
/// in `Ut_` or `Ut0_`.
std::string written_name(const DwarfEntry& type) {
  const std::string_view name = type.name();
  const bool is_made_up = name.size() > 3 && (name.starts_with("__C") || name.starts_with("__E")) &&
                          name.find_first_not_of("0123456789", 3) == std::string_view::npos;
  if (is_made_up) return "";
  const std::string plain = name.starts_with("_Z") ? detail::demangled(name) : std::string(name);
  return plain.ends_with('}') ? "" : plain;
}

Kind kind_of_encoding(std::size_t encoding) {
  switch (encoding) {
    case DW_ATE_boolean: return Kind::boolean;
    case DW_ATE_float: return Kind::floating;
    case DW_ATE_signed:
    case DW_ATE_signed_char: return Kind::signed_integer;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF: return Kind::unsigned_integer;
    default: return Kind::opaque;
  }
}

/// DWARF 2 counts a bit-field's offset from the top bit of the unit that holds it.
std::size_t bit_offset_of(const DwarfEntry& member) {
  if (member.has(DW_AT_data_bit_offset)) return member.number(DW_AT_data_bit_offset);
  const std::size_t start = member.member_offset() * 8;
  if (!member.has(DW_AT_bit_size)) return start;
  return start + (member.number(DW_AT_byte_size) * 8) - member.number(DW_AT_bit_offset) -
         member.number(DW_AT_bit_size);
}

std::size_t width_in_bits(const Member& member) {
  return member.bits != 0 ? member.bits : member.type->size * 8;
}

/// An empty member may share its bytes with another, and then has none to describe.
void drop_overlapping(std::vector<Member>& members) {
  const auto is_empty = [](const Member& member) {
    return is_compound(*member.type) && member.type->kind != Kind::array &&
           members_of(*member.type).empty();
  };
  // Members of one place keep the order of their declarations.
  std::multimap<std::pair<std::size_t, bool>, Member> by_place;
  for (const Member& member : members)
    by_place.emplace(std::pair{member.bit_offset, is_empty(member)}, member);
  std::size_t end = 0;
  std::vector<Member> apart;
  for (const auto& [place, member] : by_place) {
    if (member.bit_offset < end) continue;
    end = member.bit_offset + width_in_bits(member);
    apart.push_back(member);
  }
  members = std::move(apart);
}

std::string unnamed_spelling(const detail::Declaration& declaration) {
  constexpr std::size_t longest = 200;
  std::vector<std::string> members;
  members.reserve(declaration.members.size());
  for (const Member& member : declaration.members)
    members.push_back(str_format("{} {}", spelling(*member.type), member.name));
  return str_format("{}{{{}}}", declaration.is_union ? "union" : "struct",
                    detail::join(members, ", ").substr(0, longest));
}

/// Null if the outline has no field of that name.
const Type* field_type(const Type& outline, std::string_view name) {
  const auto field = std::ranges::find(fields(outline), name, &detail::Field::name);
  return field != fields(outline).end() ? field->type : nullptr;
}

/// The source's type for a field of `char16_t` or its like, which DWARF calls an ordinary integer.
const Type* character_field(const Type* outline, std::string_view name) {
  const Type* type = outline != nullptr ? field_type(*outline, name) : nullptr;
  if (type == nullptr) return nullptr;
  const Type* inner = type;
  while (inner->element != nullptr) inner = inner->element;
  return detail::is_among(inner->name, {"wchar_t", "char8_t", "char16_t", "char32_t"}) ? type
                                                                                       : nullptr;
}

/// The base that each inherited member comes from, by its offset in bits and its name.
using Bases = std::map<std::pair<std::size_t, std::string_view>, std::string_view>;

/// An inherited member that shares its name takes its base's too, and failing that a number.
void make_names_unique(std::vector<Member>& all, const Bases& base_of, detail::TypeStore& store) {
  std::map<std::string_view, std::size_t> namesakes;
  for (const Member& member : all) ++namesakes[member.name];
  for (Member& member : all) {
    const auto base = base_of.find({member.bit_offset, member.name});
    if (!member.name.empty() && namesakes[member.name] > 1 && base != base_of.end())
      member.name = store.keep(str_format("{}_{}", detail::flat_name(base->second), member.name));
  }
  std::map<std::string_view, std::size_t> uses;
  for (Member& member : std::views::reverse(all)) {
    if (!member.name.empty() && ++uses[member.name] > 1)
      member.name = store.keep(str_format("{}_{}", member.name, uses[member.name]));
  }
}

}  // namespace

void DwarfTypes::learn(const DwarfEntry& type, const Type& outline, int depth) {
  const DwarfEntry bare = stripped(type).type;
  if (depth > deepest_type || !learnt_.emplace(bare.offset(), &outline).second) return;
  if (outline.element != nullptr) {
    // One entry of DWARF has all the extents of an array.
    const Type* element = outline.element;
    while (outline.kind == Kind::array && element->kind == Kind::array) element = element->element;
    const bool is_alike =
        outline.kind == Kind::array ? bare.tag() == DW_TAG_array_type : is_pointer_entry(bare);
    if (is_alike) learn(bare.type(), *element, depth + 1);
    return;
  }

  const std::size_t size = bare.number(DW_AT_byte_size);
  const bool is_same = bare.tag() == DW_TAG_subroutine_type
                           ? outline.name.ends_with(')')
                           : !is_unnamed(outline) &&
                                 (size == 0 || outline.size == 0 || size == outline.size) &&
                                 detail::unqualified(written_name(bare)) ==
                                     detail::unqualified(detail::canonical(outline.name));
  if (is_same) {
    const Type*& known = outlines_[bare.offset()];
    if (known == nullptr ||
        std::pair{outline.size, outline.field_count} > std::pair{known->size, known->field_count})
      known = &outline;
  }
  if (outline.field_count == 0) return;
  for (const DwarfEntry& member : bare.children()) {
    const Type* inner = is_base_entry(member) ? &outline : field_type(outline, member.name());
    if (inner != nullptr) learn(member.type(), *inner, depth + 1);
  }
}

const Type& DwarfTypes::type_of(const DwarfEntry& type) {
  const Type& described = describe(type, Reach::pointees, 0);
  while (!awaiting_definition_.empty()) {
    const auto [pointee, declaration] = awaiting_definition_.back();
    awaiting_definition_.pop_back();
    declaration->definition = &describe(pointee, Reach::value, 0);
  }
  return described;
}

const Type* DwarfTypes::outline_of(const DwarfEntry& type) const {
  const auto found = outlines_.find(type.offset());
  return found != outlines_.end() ? found->second : nullptr;
}

std::string_view DwarfTypes::keep(std::string_view name) {
  return store_.keep(detail::printable(name));
}

const Type& DwarfTypes::describe(const DwarfEntry& written, Reach reach, int depth) {
  const Stripped bare = stripped(written);
  if (reach == Reach::pointees && is_class_entry(bare.type)) reach = Reach::value;
  if (depth > deepest_type) return indescribable;
  // A type that contains itself, as only a corrupt one does, finds this.
  const auto [known, is_new] = described_.try_emplace({bare.type.offset(), reach}, &indescribable);
  if (is_new) known->second = &describe_anew(bare.type, reach, depth + 1);
  if (bare.alias.empty() || bare.type.tag() != DW_TAG_base_type) return *known->second;

  Type number = *known->second;
  number.declaration = &(store_.declare() = {.alias = keep(bare.alias)});
  return store_.add(number);
}

const Type& DwarfTypes::describe_anew(const DwarfEntry& type, Reach reach, int depth) {
  if (is_class_entry(type)) return record(type, reach, depth);
  if (is_pointer_entry(type)) {
    Stripped pointee = stripped(type.type());
    if (pointee.type.tag() == DW_TAG_array_type)
      pointee.is_const |= stripped(pointee.type.type()).is_const;
    return store_.pointer_to(
        describe(type.type(), reach == Reach::pointees ? reach : Reach::name, depth),
        pointee.is_const);
  }
  const std::size_t size = type.number(DW_AT_byte_size);
  switch (type.tag()) {
    case DW_TAG_unspecified_type: return nothing;
    case DW_TAG_array_type: return array(type, reach, depth);
    case DW_TAG_subroutine_type: return function(type, depth);
    case DW_TAG_enumeration_type: return size == 0 || size > 16 ? indescribable : enumeration(type);
    case DW_TAG_base_type:
      if (size == 0 || size > 16 || type.name().empty()) return indescribable;
      return store_.add({.kind = kind_of_encoding(type.number(DW_AT_encoding)),
                         .size = size,
                         .align = size,
                         .name = keep(type.name())});
    default: return indescribable;
  }
}

const Type& DwarfTypes::array(const DwarfEntry& type, Reach reach, int depth) {
  const Type* result = &describe(type.type(), reach, depth);
  const std::vector<DwarfEntry> extents = type.children();
  if (std::ssize(extents) > deepest_type) return indescribable;
  for (const DwarfEntry& extent : std::views::reverse(extents)) {
    const std::size_t count = extent.has(DW_AT_upper_bound) ? extent.number(DW_AT_upper_bound) + 1
                                                            : extent.number(DW_AT_count);
    if (count == 0 || result->size == 0 || result->size > DwarfEntry::largest / count)
      return indescribable;
    result = &store_.array_of(*result, count);
  }
  return *result;
}

const Type& DwarfTypes::function(const DwarfEntry& type, int depth) {
  constexpr std::size_t longest = 4096;
  if (const Type* outline = outline_of(type)) return store_.add({.name = keep(outline->name)});
  std::vector<std::string> parameters;
  for (const DwarfEntry& parameter : type.children()) {
    const bool is_ellipsis = parameter.tag() == DW_TAG_unspecified_parameters;
    parameters.push_back(is_ellipsis ? "..."
                                     : spelling(describe(parameter.type(), Reach::name, depth)));
  }
  const std::string name =
      str_format("{} ({})", spelling(describe(type.type(), Reach::name, depth)),
                 detail::join(parameters, ", "));
  return name.size() > longest ? indescribable : store_.add({.name = store_.keep(name)});
}

const Type& DwarfTypes::enumeration(const DwarfEntry& type) {
  const Type* outline = outline_of(type);
  const std::size_t size = type.number(DW_AT_byte_size);
  detail::Declaration& declaration = store_.declare();
  for (const DwarfEntry& enumerator : type.children()) {
    const std::string name = detail::demangled(enumerator.name());
    declaration.enumerators.push_back(
        {keep(detail::unqualified(name)), enumerator.enumerator_value()});
  }
  const bool has_negative =
      std::ranges::any_of(declaration.enumerators, [](const auto& one) { return one.value < 0; });
  const Kind guess = has_negative ? Kind::signed_integer : Kind::unsigned_integer;
  const std::string name = outline != nullptr ? std::string(outline->name) : written_name(type);
  return store_.add({.kind = outline != nullptr && outline->is_enum ? outline->kind : guess,
                     .is_enum = true,
                     .size = size,
                     .align = size,
                     .name = name.empty() ? "enum{}" : keep(name),
                     .declaration = &declaration});
}

const Type& DwarfTypes::record(const DwarfEntry& type, Reach reach, int depth) {
  const Type* outline = outline_of(type);
  const std::size_t size = type.number(DW_AT_byte_size);
  // A class that the code only points to may be left undefined.
  if (size == 0 && outline != nullptr && outline->size != 0 && reach == Reach::value)
    return *outline;
  const std::string name = outline != nullptr ? std::string(outline->name) : written_name(type);
  Type result{.size = size,
              .align = outline != nullptr ? outline->align : 0,
              .name = name.empty() ? indescribable.name : keep(name)};
  if (size == 0) return store_.add(result);

  detail::Declaration& declaration = store_.declare();
  result.declaration = &declaration;
  if (reach == Reach::name) {
    awaiting_definition_.emplace_back(type, &declaration);
    return store_.add(result);
  }
  declaration.is_union = type.tag() == DW_TAG_union_type;
  declaration.members = members(type, depth);
  if (name.empty()) result.name = store_.keep(unnamed_spelling(declaration));
  // The members of a union say nothing of what its bytes hold.
  std::vector<detail::Field> plain;
  for (const Member& member : declaration.members) {
    if (!declaration.is_union && member.bits == 0 && !member.name.empty())
      plain.push_back({member.type, member.bit_offset / 8, member.name});
  }
  return plain.empty() ? store_.add(result) : store_.record(result, std::move(plain));
}

std::vector<Member> DwarfTypes::members(const DwarfEntry& type, int depth) {
  const bool may_overlap = type.tag() == DW_TAG_union_type;
  std::vector<Member> all;
  Bases base_of;
  for (const DwarfEntry& entry : type.children()) {
    const bool is_data = entry.tag() == DW_TAG_member && !entry.has(DW_AT_declaration);
    if (!is_data && !is_base_entry(entry)) continue;
    Member member{keep(entry.name()), character_field(outline_of(type), entry.name()),
                  bit_offset_of(entry), entry.number(DW_AT_bit_size)};
    if (member.type == nullptr) member.type = &describe(entry.type(), Reach::value, depth);
    const bool is_anonymous = member.name.empty() && is_compound(*member.type);
    if (is_base_entry(entry) || (is_anonymous && !may_overlap && !is_union(*member.type))) {
      for (Member& inner : members_of(*member.type)) {
        inner.bit_offset += member.bit_offset;
        if (is_base_entry(entry)) base_of[{inner.bit_offset, inner.name}] = member.type->name;
        all.push_back(inner);
      }
    } else if (is_anonymous || !member.name.empty()) {
      all.push_back(member);
    }
  }
  const std::size_t end = type.number(DW_AT_byte_size) * 8;
  std::erase_if(all, [&](const Member& member) {
    return member.type->size == 0 || member.bit_offset > end ||
           member.bit_offset + width_in_bits(member) > end;
  });
  if (!may_overlap) drop_overlapping(all);
  make_names_unique(all, base_of, store_);
  return all;
}

}  // namespace gantry::program
