// The host's definitions of the structs, unions and enums that the evidence describes.

#include <algorithm>
#include <bit>

#include "abi/layout.hpp"
#include "abi/spelling.hpp"
#include "binding/host_types.hpp"
#include "detail/format.hpp"

namespace gantry::program {
namespace {

using detail::align_up;
using detail::Kind;
using detail::Member;
using detail::str_format;
using detail::Type;

std::string original_note(const Type& type, std::string_view name) {
  const std::string original = detail::canonical(type.name);
  return is_unnamed(type) || name == original ? "" : str_format("/// {}\n", comment_text(original));
}

std::string enumerator_value(const Type& type, std::int64_t value) {
  const auto unused_bits = static_cast<unsigned>(64 - (8 * std::min<std::size_t>(type.size, 8)));
  const std::uint64_t high = static_cast<std::uint64_t>(value) << unused_bits;
  if (type.kind != Kind::signed_integer)
    return str_format("{}{}", high >> unused_bits, high >> unused_bits > INT64_MAX ? "U" : "");
  const std::int64_t extended = static_cast<std::int64_t>(high) >> unused_bits;
  return extended == INT64_MIN ? "INT64_MIN" : std::to_string(extended);
}

}  // namespace

/// Writes members where the device has them, with bytes for whatever lies between.
class HostTypes::RecordWriter {
 public:
  RecordWriter(const HostTypes& types, const std::vector<HostMember>& members, bool is_packed)
      : types_(types), is_packed_(is_packed) {
    std::vector<std::string_view> wanted;
    collect_names(members, wanted);
    for (std::string& name : scope_.claim_all(wanted)) names_.push_back(std::move(name));
  }

  /// `align` is what the host will round the size up to.
  std::string lines(const std::vector<HostMember>& members, const Type& type, std::size_t align,
                    const std::string& indent) {
    std::string out;
    std::size_t end = 0;  // in bits
    for (const HostMember& one : members) {
      if (!is_union(type)) out += gap_before(one, end, indent);
      out += declaration(one, indent);
      end = std::max(end, one.member.bit_offset +
                              (one.member.bits != 0 ? one.member.bits : one.member.type->size * 8));
    }
    const std::size_t used = align_up(end, 8) / 8;
    // An empty struct has one byte.
    if (align_up(std::max<std::size_t>(used, 1), align) < type.size)
      out += bytes(is_union(type) ? 0 : used, type.size, indent);
    return out;
  }

 private:
  static void collect_names(const std::vector<HostMember>& members,
                            std::vector<std::string_view>& names) {
    for (const HostMember& one : members) {
      if (one.inner.empty()) names.push_back(one.member.name.empty() ? "part" : one.member.name);
      collect_names(one.inner, names);
    }
  }

  std::string bytes(std::size_t from, std::size_t to, const std::string& indent) {
    return str_format("{}unsigned char {}[{}] = {{}};\n", indent,
                      scope_.claim(str_format("bytes_at_{}", from)), to - from);
  }

  std::string gap_before(const HostMember& next, std::size_t end, const std::string& indent) {
    const Member& member = next.member;
    if (member.bits == 0) {
      const std::size_t used = align_up(end, 8) / 8;
      const std::size_t offset = member.bit_offset / 8;
      return align_up(used, is_packed_ ? 1 : next.type.align) < offset ? bytes(used, offset, indent)
                                                                       : "";
    }
    // A bit-field that would straddle two units of its type starts the second by itself.
    const std::size_t unit = member.type->size * 8;
    if (!is_packed_ && (end % unit) + member.bits > unit &&
        align_up(end, unit) == member.bit_offset)
      return "";
    std::string out;
    if (const std::size_t used = align_up(end, 8); used < member.bit_offset / 8 * 8) {
      out += bytes(used / 8, member.bit_offset / 8, indent);
      end = member.bit_offset / 8 * 8;
    }
    while (end < member.bit_offset) {
      const std::size_t step = std::min(member.bit_offset, align_up(end + 1, 8)) - end;
      out += str_format("{}unsigned char : {};\n", indent, step);
      end += step;
    }
    return out;
  }

  std::string declaration(const HostMember& one, const std::string& indent) {
    if (!one.inner.empty())
      return str_format(
          "{0}union {{\n{1}{0}}};\n", indent,
          lines(one.inner, *one.member.type, is_packed_ ? 1 : one.type.align, indent + "  "));
    const std::string name = std::move(names_.front());
    names_.pop_front();
    if (one.type.text.empty()) {
      return str_format(
          "{}{}unsigned char {}[{}];\n", indent,
          is_packed_ || one.type.align == 1 ? "" : str_format("alignas({}) ", one.type.align), name,
          one.member.type->size);
    }
    const std::string specifier =
        one.is_overaligned && !is_packed_ ? str_format("alignas({}) ", one.type.align) : "";
    return str_format("{}{}{} {}{};\n", indent, specifier, types_.beside(one.type.text, scope_),
                      name,
                      one.member.bits != 0 ? str_format(" : {}", one.member.bits) : one.extents);
  }

  const HostTypes& types_;
  bool is_packed_;
  Scope scope_;
  std::deque<std::string> names_;  ///< of the members that are still to be written
};

std::size_t HostTypes::identity(const Type& type) {
  if (const auto known = identities_.find(&type); known != identities_.end()) return known->second;
  std::string structure = str_format("{} {}", detail::canonical(spelling(type)), type.size);
  if (type.kind == Kind::array) structure += str_format(" of {}", identity(*type.element));
  for (const Member& member : members_of(type))
    structure += str_format(", {} {} {} {}", identity(*member.type), member.name, member.bit_offset,
                            member.bits);
  if (type.declaration != nullptr) {
    for (const detail::Enumerator& enumerator : type.declaration->enumerators)
      structure += str_format(", {} {}", enumerator.name, enumerator.value);
  }
  return identities_[&type] = structures_.try_emplace(structure, structures_.size()).first->second;
}

HostTypes::Spelling HostTypes::mirror(const Type& type, Use use, std::string_view hint) {
  const std::string original = detail::canonical(type.name);
  if (type.declaration == nullptr && !is_unnamed(type)) {
    // Source notes tell less of a type than DWARF does, and nothing of one that a field points to.
    const auto fuller = first_named_.find(original);
    const bool tells_more = fuller != first_named_.end() && fuller->second != &type &&
                            fuller->second->size == type.size &&
                            (fuller->second->declaration != nullptr || type.field_count == 0);
    if (tells_more) return mirror(*fuller->second, use, hint);
  }
  if (type.kind == Kind::opaque && type.declaration == nullptr) return {};
  first_named_.try_emplace(original, &type);

  const auto [at, is_new] = mirrors_.try_emplace(identity(type));
  Mirror& known = at->second;
  if (is_new)
    known.spelling = {
        scope_.claim(is_unnamed(type) ? str_format("{}_type", hint.empty() ? "unnamed" : hint)
                                      : original),
        type.size};
  if (known.is_defined) return known.spelling;
  if (type.is_enum) {
    define_enum(type, known.spelling.text);
    known.is_defined = true;
  } else if (use == Use::value) {
    define_record(type, known.spelling);
    known.is_defined = true;
  } else if (!std::exchange(known.is_declared, true)) {
    // It may hold the struct that points to it, so its definition has to wait.
    definitions_ +=
        str_format("{} {};\n", is_union(type) ? "union" : "struct", known.spelling.text);
    undefined_.push_back(&type);
  }
  return known.spelling;
}

void HostTypes::define_pointees() {
  for (; !undefined_.empty(); undefined_.pop_front()) mirror(*undefined_.front(), Use::value, "");
}

void HostTypes::define_enum(const Type& type, const std::string& name) {
  const auto enumerators = type.declaration != nullptr ? type.declaration->enumerators
                                                       : std::vector<detail::Enumerator>{};
  std::vector<std::string_view> wanted(enumerators.size());
  std::ranges::transform(enumerators, wanted.begin(), &detail::Enumerator::name);
  const std::vector<std::string> names = Scope{}.claim_all(wanted);
  std::string lines;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty())
      lines += str_format("  {} = {},\n", names[i], enumerator_value(type, enumerators[i].value));
  }
  definitions_ += str_format("{}enum class {} : {} {{{}{}}};\n\n", original_note(type, name), name,
                             number_like(type), lines.empty() ? "" : "\n", lines);
}

std::vector<HostTypes::HostMember> HostTypes::host_members(const Type& type,
                                                           const std::string& owner) {
  std::vector<HostMember> all;
  for (const Member& member : members_of(type)) {
    HostMember& one = all.emplace_back(HostMember{member});
    if (member.name.empty() && is_union(*member.type) && !members_of(*member.type).empty()) {
      one.inner = host_members(*member.type, owner);
      for (const HostMember& inner : one.inner)
        one.type.align = std::max(one.type.align, inner.type.align);
      continue;
    }
    const Type* element = member.type;
    one.extents = take_extents(element);
    const std::string hint = str_format("{}_{}", owner, member.name.empty() ? "part" : member.name);
    one.type =
        element->kind == Kind::pointer
            ? Spelling{str_format("gantry::DevicePtr<{}>", pointee(*element, Use::pointee, hint)),
                       element->size}
            : from_source(*element, Use::value, hint);
    // A union could not be copied with such a member in it.
    if (is_union(type) && !one.type.is_trivial)
      one.type = {.align = one.type.align};
    else if (one.type.text.empty())
      one.type.align = std::max<std::size_t>(element->align, 1);
  }
  return all;
}

/// A gap that `alignas` explains is written so, since bytes in it would take an initialiser.
void HostTypes::restore_alignas(const Type& type, std::vector<HostMember>& members) {
  // Source notes have gaps for the members that they cannot see.
  if (type.declaration == nullptr || is_union(type)) return;
  std::size_t end = 0;
  for (HostMember& one : members) {
    const std::size_t offset = one.member.bit_offset / 8;
    const std::size_t align = std::bit_ceil(offset - std::min(end, offset) + 1);
    const bool fits =
        offset % align == 0 && type.size % align == 0 && (type.align == 0 || align <= type.align);
    if (fits && align > one.type.align && one.member.bits == 0 && one.inner.empty()) {
      one.type.align = align;
      one.is_overaligned = true;
    }
    end = align_up(one.member.bit_offset +
                       (one.member.bits != 0 ? one.member.bits : one.member.type->size * 8),
                   8) /
          8;
  }
}

void HostTypes::define_record(const Type& type, Spelling& spelling) {
  const std::string& name = spelling.text;
  std::vector<HostMember> members = host_members(type, name);
  restore_alignas(type, members);
  std::size_t natural = 1;
  bool is_packed = false;
  for (const auto& [member, host, extents, inner, is_overaligned] : members) {
    natural = std::max(natural, host.align);
    const std::size_t unit = host.align * 8;
    is_packed = is_packed || (member.bits == 0 ? member.bit_offset % unit != 0
                                               : (member.bit_offset % unit) + member.bits > unit);
    spelling.is_trivial = spelling.is_trivial && host.is_trivial;
  }
  is_packed = is_packed || type.size % natural != 0 || (type.align != 0 && type.align < natural);
  if (is_packed) natural = 1;
  spelling.align = type.align != 0 ? type.align : natural;

  const std::string lines =
      RecordWriter{*this, members, is_packed}.lines(members, type, spelling.align, "  ");
  const std::string definition = str_format(
      "{}{} {}{} {{{}{}}};\n", original_note(type, name), is_union(type) ? "union" : "struct",
      spelling.align != natural ? str_format("alignas({}) ", spelling.align) : "", name,
      lines.empty() ? "" : "\n", lines);
  definitions_ += is_packed ? str_format("#pragma pack(push, 1)\n{}#pragma pack(pop)\n", definition)
                            : definition;
  definitions_ += str_format("static_assert(sizeof({}) == {});\n\n", name, type.size);
  if (!spelling.is_trivial) bytewise_.push_back(name);
}

}  // namespace gantry::program
