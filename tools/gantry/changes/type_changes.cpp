#include "changes/type_changes.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "abi/declaration.hpp"
#include "abi/spelling.hpp"
#include "check/rules.hpp"
#include "detail/format.hpp"
#include "signatures/known_types.hpp"
#include "signatures/tokens.hpp"

namespace gantry::program {
namespace {

using detail::Kind;
using detail::Member;
using detail::str_format;
using detail::Type;

enum class Effect : std::uint8_t { none, compatible, breaking };

std::string canonical_name(const Type& type) { return detail::canonical(spelling(type)); }

bool is_class_type(const Type& type) {
  return type.kind == Kind::record || type.kind == Kind::opaque;
}

/// A function, or an array behind a pointer, has only its spelling.
bool has_only_spelling(const Type& type) {
  return type.size == 0 && (type.name.ends_with(')') || type.name.ends_with(']'));
}

const Type& definition_of(const Type& type) {
  const bool is_elsewhere = type.declaration != nullptr && type.declaration->definition != nullptr;
  return is_elsewhere ? *type.declaration->definition : type;
}

bool shows_members(const Type& type) {
  return type.declaration != nullptr || type.field_count != 0;
}

/// Source notes leave out bit-fields, unions and private members, which then look like padding.
bool may_hide_members(const Type& type) {
  std::size_t described = 0;
  for (const detail::Field& field : fields(type)) described += field.type->size;
  return type.declaration == nullptr && described != type.size;
}

/// "4", or "4 (bits 3 to 7)" for a bit-field.
std::string position_of(const Member& member) {
  const std::size_t first = member.bit_offset % 8;
  if (member.bits == 0) return str_format("{}", member.bit_offset / 8);
  return str_format("{} (bits {} to {})", member.bit_offset / 8, first, first + member.bits - 1);
}

/// A member with no name is known by how many such come before it.
std::vector<std::pair<std::string, Member>> labelled_members(const Type& type) {
  std::vector<std::pair<std::string, Member>> labelled;
  std::size_t anonymous = 0;
  for (const Member& member : members_of(type)) {
    labelled.emplace_back(
        member.name.empty() ? str_format("#{}", anonymous++) : std::string(member.name), member);
  }
  return labelled;
}

/// What it does to a caller that a class has another name. Its members are compared apart.
Effect effect_of_renaming(const Type& before, const Type& after) {
  const std::string old_name = canonical_name(before);
  const std::string new_name = canonical_name(after);
  if (is_unnamed(before) || is_unnamed(after) || old_name == new_name) return Effect::none;
  // Compilers spell one type in several ways, which the rules of `check` allow for.
  const auto mismatch =
      detail::compare_with_source({.name = before.name}, {.name = after.name}, Abi::lp64).mismatch;
  if (!mismatch) return Effect::none;
  // The members of a template or of a library's number do not tell what its bytes mean.
  const auto is_plain = [](const Type& type, const std::string& name) {
    return shows_members(type) && !name.ends_with('>') && !is_settled_by_name(name);
  };
  const bool is_harmless = mismatch->severity == Severity::warning && is_plain(before, old_name) &&
                           is_plain(after, new_name);
  return is_harmless ? Effect::compatible : Effect::breaking;
}

bool differs_by_warning_at_most(const Type& before, const Type& after) {
  const auto mismatch =
      detail::compare_with_source({.name = before.name}, {.name = after.name}, Abi::lp64).mismatch;
  return !mismatch || mismatch->severity == Severity::warning;
}

class TypeComparison {
 public:
  TypeComparison(const std::string& subject, Changes& changes)
      : subject_(subject), changes_(changes) {}

  /// Structs may point to each other, so each pair waits its turn and is compared once.
  void run(const Type& before, const Type& after) {
    compare(before, after, "");
    for (; !waiting_.empty(); waiting_.pop_front()) compare_members(waiting_.front());
    for (const std::string& name : closed_) {
      if (!opened_.contains(name)) changes_.unseen.insert("the fields of " + name);
    }
  }

 private:
  struct Pair {
    const Type* before;
    const Type* after;
    std::string path;  ///< the fields that lead to them
  };

  void add(bool breaks, const std::string& path, const std::string& change) {
    changes_.add(breaks, path.empty() ? str_format("{}: {}", subject_, change)
                                      : str_format("{}: field {}: {}", subject_, path, change));
  }

  static std::string inside(const std::string& path, const std::string& field) {
    constexpr std::size_t longest = 200;
    if (path.size() > longest) return "..." + field;
    return path.empty() ? field : str_format("{}.{}", path, field);
  }

  void compare(const Type& before, const Type& after, const std::string& path) {
    Effect effect = Effect::none;
    const Type* from = &before;
    const Type* to = &after;
    bool is_pointee = false;
    for (; from->element != nullptr && from->kind == to->kind;
         from = from->element, to = to->element) {
      is_pointee = is_pointee || from->kind == Kind::pointer;
      if (from->kind == Kind::array) {
        if (from->size / from->element->size != to->size / to->element->size)
          effect = Effect::breaking;
      } else if (from->points_to_const != to->points_to_const &&
                 !from->element->name.ends_with(')')) {
        effect = std::max(effect, from->points_to_const ? Effect::breaking : Effect::compatible);
      }
    }
    const bool is_resized = from->size != to->size && from->size != 0 && to->size != 0;
    const bool is_outermost = from == &before && path.empty();
    if (is_resized && spelling(*from) == spelling(*to)) {
      if (!is_outermost)
        add(true, path, str_format("size of {} {} -> {}", spelling(*from), from->size, to->size));
    } else if (is_resized) {
      effect = Effect::breaking;
    }
    if (is_pointee && !is_resized) compare_alignment(*from, *to, path);
    effect = std::max(effect, compare_innermost(*from, *to, path));
    if (effect != Effect::none)
      add(effect == Effect::breaking, path,
          str_format("{} -> {}", spelling(before), spelling(after)));
  }

  /// The code may load a pointee in wider pieces, which fault on memory that is aligned as before.
  void compare_alignment(const Type& before, const Type& after, const std::string& path) {
    if (before.align == 0 || after.align == 0 || before.align == after.align) return;
    if (!is_class_type(before) || !is_class_type(after)) return;
    add(after.align > before.align, path,
        str_format("alignment of {} {} -> {}", spelling(before), before.align, after.align));
  }

  Effect compare_innermost(const Type& before, const Type& after, const std::string& path) {
    // A `void*` takes any pointer, and passes for any.
    if (before.kind == Kind::nothing || after.kind == Kind::nothing)
      return before.kind == after.kind ? Effect::none : Effect::compatible;
    const bool is_renamed = canonical_name(before) != canonical_name(after);
    if (has_only_spelling(before) || has_only_spelling(after))
      return is_renamed ? Effect::breaking : Effect::none;
    if (is_class_type(before) && is_class_type(after))
      return compare_classes(definition_of(before), definition_of(after), path);
    if (is_compound(before) || is_compound(after)) return Effect::breaking;

    if (before.is_enum && after.is_enum) compare_enumerators(before, after, path);
    // The compiler, not the author, chooses the sign of a plain enum.
    const bool has_open_sign =
        (before.is_enum || after.is_enum) && is_integer(before) && is_integer(after);
    if (before.kind != after.kind && !has_open_sign) return Effect::breaking;
    if (!is_renamed) return Effect::none;
    // Two 16-bit floats differ in nothing but their names.
    return before.kind == Kind::floating && before.size == 2 ? Effect::breaking
                                                             : Effect::compatible;
  }

  Effect compare_classes(const Type& before, const Type& after, const std::string& path) {
    const std::string name = canonical_name(before);
    // DWARF alone has a library's template without its namespace, and typedefs among its arguments.
    const std::string new_name = canonical_name(after);
    const auto is_in_library = [](const std::string& type) {
      return type.starts_with("cuda::std::");
    };
    if (is_in_library(name) != is_in_library(new_name) &&
        detail::unqualified(name) == detail::unqualified(new_name) &&
        differs_by_warning_at_most(before, after)) {
      changes_.unseen.insert(str_format("the arguments of {}", detail::unqualified(name)));
      return Effect::none;
    }
    const Effect effect = effect_of_renaming(before, after);
    if (effect == Effect::breaking || is_settled_by_name(name)) return effect;
    if (!shows_members(before) || !shows_members(after)) {
      closed_.insert(is_unnamed(before) ? "an unnamed struct" : name);
    } else if (visited_.emplace(&before, &after).second) {
      opened_.insert(name);
      waiting_.push_back({&before, &after, path});
    }
    return effect;
  }

  void compare_members(const Pair& pair) {
    const auto& [before, after, path] = pair;
    if (may_hide_members(*before) || may_hide_members(*after))
      changes_.unseen.insert(
          str_format("what lies between the known fields of {}", spelling(*before)));
    // What only debug information lists may be there on both sides.
    const bool old_may_have_more = after->declaration != nullptr && may_hide_members(*before);
    const bool new_may_have_more = before->declaration != nullptr && may_hide_members(*after);

    const auto old_members = labelled_members(*before);
    const auto new_members = labelled_members(*after);
    const std::map<std::string, Member> old_by_name{old_members.begin(), old_members.end()};
    const std::map<std::string, Member> new_by_name{new_members.begin(), new_members.end()};
    std::multimap<std::size_t, std::string> added;
    for (const auto& [name, member] : new_members) {
      if (!old_by_name.contains(name)) added.emplace(member.bit_offset, name);
    }
    for (const auto& [name, member] : old_members) {
      const std::string field = inside(path, name);
      if (const auto same = new_by_name.find(name); same != new_by_name.end()) {
        compare_member(member, same->second, field);
      } else if (const auto heir = added.find(member.bit_offset); heir != added.end()) {
        add(false, field, "renamed " + heir->second);
        compare_member(member, new_by_name.at(heir->second), field);
        added.erase(heir);
      } else if (!new_may_have_more) {
        add(true, field, "removed");
      }
    }
    if (old_may_have_more) return;
    for (const auto& [bit_offset, name] : added)
      add(true, inside(path, name), "added at offset " + position_of(new_by_name.at(name)));
  }

  void compare_member(const Member& before, const Member& after, const std::string& path) {
    if (position_of(before) != position_of(after))
      add(true, path, str_format("offset {} -> {}", position_of(before), position_of(after)));
    compare(*before.type, *after.type, path);
  }

  void compare_enumerators(const Type& before, const Type& after, const std::string& path) {
    if (before.declaration == nullptr || after.declaration == nullptr) {
      changes_.unseen.insert("the enumerators of " + spelling(before));
      return;
    }
    if (!visited_.emplace(&before, &after).second) return;
    std::map<std::string_view, std::int64_t> unmatched;
    for (const auto& [name, value] : after.declaration->enumerators) unmatched[name] = value;
    std::vector<detail::Enumerator> gone;
    for (const auto& [name, value] : before.declaration->enumerators) {
      const auto same = unmatched.extract(name);
      if (same.empty()) {
        gone.push_back({name, value});
      } else if (same.mapped() != value) {
        add(true, path, str_format("enumerator {}: {} -> {}", name, value, same.mapped()));
      }
    }
    std::multimap<std::int64_t, std::string_view> added;
    for (const auto& [name, value] : unmatched) added.emplace(value, name);
    for (const auto& [name, value] : gone) {
      const auto heir = added.extract(value);
      add(heir.empty(), path,
          heir.empty() ? str_format("enumerator {}: removed", name)
                       : str_format("enumerator {}: renamed {}", name, heir.mapped()));
    }
    for (const auto& [value, name] : added)
      add(false, path, str_format("enumerator {}: added", name));
  }

  const std::string& subject_;
  Changes& changes_;
  std::deque<Pair> waiting_;
  std::set<std::pair<const Type*, const Type*>> visited_;
  // Source notes do not describe a struct that a field points to, though it may be the same struct.
  std::set<std::string> opened_;
  std::set<std::string> closed_;
};

}  // namespace

void compare_types(const std::string& subject, const Type& before, const Type& after,
                   Changes& changes) {
  TypeComparison{subject, changes}.run(before, after);
}

bool is_settled_by_name(std::string_view name) {
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t end = std::min(name.find_first_of("<>()[]*&, ", at), name.size());
    const std::string_view word = name.substr(at, end - at);
    const bool is_settled = word.find_first_not_of("-0123456789") == std::string_view::npos ||
                            is_among(word, {"const", "signed", "unsigned"}) ||
                            word.starts_with("std::") || word.starts_with("cuda::std::") ||
                            detail::parse_type(word).kind != Kind::opaque ||
                            !toolkit_header_of(word).empty();
    if (!is_settled) return false;
    at = end + 1;
  }
  return true;
}

}  // namespace gantry::program
