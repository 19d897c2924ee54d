#include <algorithm>
#include <map>

#include "abi/declaration.hpp"
#include "abi/spelling.hpp"
#include "check/number_types.hpp"
#include "check/rules.hpp"
#include "detail/cxx_lexer.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

bool is_class(const Type& type) { return type.kind == Kind::record || type.kind == Kind::opaque; }

bool has_rows(const Type& type) {
  return type.kind == Kind::array && type.element->kind == Kind::array;
}

/// Whether the host and the device both have a `std::array`. Only that has a name among the host's
/// arrays. The device's is known by its field, since NVRTC 12.0 names no class.
bool are_std_arrays(const Type& host, const Type& device) {
  return host.kind == Kind::array && !host.name.empty() && device.field_count == 1 &&
         is_among(device.fields[0].name, {"__elems_", "_M_elems"});
}

std::string name_of(const Type& type) { return canonical(spelling(type)); }

/// A class of the user's own may have the name of a library's, and another size.
bool is_narrow_float(const Type& type) {
  const auto narrow = narrow_float(type.name);
  return narrow && !type.is_enum && (type.size == 0 || type.size == narrow->size);
}

/// A function, or an array that a host's pointer leads to, has only its spelling.
bool is_only_spelled(const Type& type) {
  return is_function(type) || (type.size == 0 && type.name.ends_with(']'));
}

/// The compiler, not the author, chooses the sign of a plain enum or a plain char.
bool has_open_sign(const Type& host, const Type& device) {
  if (host.is_enum || device.is_enum || device.is_wildcard) return true;
  return host.name == device.name && (host.name == "char" || host.name == "wchar_t");
}

/// A host struct's fields, to be found by what the device says of its own.
class HostFields {
 public:
  HostFields(const Type& host, const Layout& layout, const Type& device) {
    for (const Field& field : fields(device)) ++device_names_[field.name];
    for (std::size_t i = 0; i < host.field_count; ++i) {
      const std::string_view name = host.fields[i].name;
      // A mirror adds an underscore to a name that is a macro or a keyword on the host.
      if (name.ends_with('_') && !device_names_.contains(name)) {
        by_name_.try_emplace(name.substr(0, name.size() - 1), i);
      } else {
        by_name_[name] = i;
      }
      by_extent_.try_emplace({layout.parts[i].offset, layout.parts[i].size}, i);
    }
    by_name_.erase("");
  }

  [[nodiscard]] std::optional<std::size_t> named_like(const Field& device) const {
    const auto found = by_name_.find(device.name);
    return found != by_name_.end() ? std::optional{found->second} : std::nullopt;
  }

  [[nodiscard]] std::optional<std::size_t> placed_like(const Field& device) const {
    const auto found = by_extent_.find({device.offset, device.type->size});
    return found != by_extent_.end() ? std::optional{found->second} : std::nullopt;
  }

  /// A base and the class derived from it may each have a field of one name.
  [[nodiscard]] bool has_unique_name(const Field& device) const {
    return device_names_.at(device.name) == 1;
  }

 private:
  std::map<std::string_view, std::size_t> device_names_;  ///< how often each occurs
  std::map<std::string_view, std::size_t> by_name_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> by_extent_;
};

class SourceComparison {
 public:
  explicit SourceComparison(Abi abi) : abi_(abi) {}

  /// Two types that stand in the same place, and so should be the same. `path` is that place.
  void compare(const Type& host, const Type& device, const std::string& path) {
    if (!agree(host, device, path)) errors_.push_back(both(host, device, path));
  }

  [[nodiscard]] SourceVerdict verdict() const {
    constexpr std::size_t most = 4;
    const bool refused = !errors_.empty();
    std::vector<std::string> reasons = refused ? errors_ : warnings_;
    if (reasons.empty()) return {std::nullopt, proved_, arguments_proved_};
    if (const std::size_t count = reasons.size(); count > most) {
      reasons.resize(most);
      reasons.push_back(str_format("and {} more", count - most));
    }
    return {TypeMismatch{refused ? Severity::error : Severity::warning, join(reasons, "; ")},
            proved_, arguments_proved_};
  }

 private:
  static std::string both(const Type& host, const Type& device, const std::string& path) {
    return str_format("{} {} on the host and {} on the device",
                      path.empty() ? "is" : str_format("has {} as", path), spelling(host),
                      spelling(device));
  }

  static std::string inside(const std::string& path, std::string_view field) {
    return path.empty() || field.empty() || field[0] == '[' ? path + std::string(field)
                                                            : str_format("{}.{}", path, field);
  }

  /// False if they are of different kinds. What differs inside them is recorded.
  bool agree(const Type& host, const Type& device, const std::string& path) {
    if (host.is_wildcard || is_unknown(device))
      return accept(Agreement::unproved, host, device, path);
    if (host.kind == Kind::pointer && device.kind == Kind::pointer)
      return pointers_agree(host, device, path);
    if (const auto narrow = compare_narrow_floats(host, device))
      return accept(*narrow, host, device, path);
    if (is_compound(host) && is_compound(device)) {
      const std::size_t before = errors_.size();
      compare_contents(host, device, path);
      const bool are_named =
          is_class(host) && is_class(device) && !is_unnamed(host) && !is_unnamed(device);
      if (errors_.size() != before || !are_named) return true;
      const Agreement names = compare_names(host, device);
      if (names != Agreement::unproved) return accept(names, host, device, path);
      arguments_proved_ = false;
      return true;
    }
    if (is_compound(host) || is_compound(device) || scalar_size(host, abi_) != device.size)
      return false;
    const bool is_bool_for_number =
        (host.kind == Kind::boolean) != (device.kind == Kind::boolean) && !device.is_wildcard;
    // DWARF does not tell an enum's underlying type.
    const bool is_doubtful = host.is_enum && device.is_enum
                                 ? compare_names(host, device) > Agreement::unproved
                                 : is_bool_for_number;
    if (is_doubtful) warnings_.push_back(both(host, device, path));
    return host.kind == device.kind ||
           (has_open_sign(host, device) && is_integer(host) && is_integer(device));
  }

  bool pointers_agree(const Type& host, const Type& device, const std::string& path) {
    const Type& ours = *host.element;
    const Type& theirs = *device.element;
    // Of a pointee that is unknown, it is unknown too whether it is const.
    if (is_unknown(theirs)) return ours.kind == Kind::nothing || agree(ours, theirs, path);
    if (points_to_const(host) && !device.points_to_const && !device.is_wildcard) return false;
    if (ours.kind == Kind::nothing || theirs.kind == Kind::nothing) return true;
    if (is_only_spelled(ours) || is_only_spelled(theirs))
      return accept(compare_names(ours, theirs), host, device, path);
    const auto narrow = compare_narrow_floats(ours, theirs);
    return narrow ? accept(*narrow, host, device, path) : agree(ours, theirs, path);
  }

  /// False if the two are different. A doubt is recorded.
  bool accept(Agreement agreement, const Type& host, const Type& device, const std::string& path) {
    if (agreement == Agreement::doubtful) warnings_.push_back(both(host, device, path));
    if (agreement == Agreement::unproved) proved_ = false;
    return agreement != Agreement::different;
  }

  [[nodiscard]] Agreement compare_names(const Type& host, const Type& device) const {
    const std::string ours = name_of(host);
    const std::string theirs = name_of(device);
    const bool is_nameless = is_unnamed(innermost(host)) || is_unnamed(innermost(device));
    return is_nameless ? Agreement::unproved : compare_spellings(ours, theirs, abi_);
  }

  [[nodiscard]] bool is_library_pair(const Type& host, const Type& device) const {
    return is_class(host) && is_class(device) && is_library_class(name_of(host)) &&
           compare_names(host, device) == Agreement::same;
  }

  static const Type& innermost(const Type& type) {
    return type.kind == Kind::array ? innermost(*type.element) : type;
  }

  /// Nothing unless one is a narrow float, and the other is one too, or a scalar.
  [[nodiscard]] std::optional<Agreement> compare_narrow_floats(const Type& host,
                                                               const Type& device) const {
    if (is_narrow_float(device) && (is_narrow_float(host) || !is_compound(host)))
      return compare_with_narrow_float(host, name_of(device), abi_);
    if (is_narrow_float(host) && !is_compound(device))
      return compare_with_narrow_float(device, name_of(host), abi_);
    return std::nullopt;
  }

  void compare_contents(const Type& host, const Type& device, const std::string& path) {
    const Layout layout = host.size != 0 ? layout_of(host, abi_) : Layout{};
    if (layout.size == device.size && host.kind == Kind::record && device.declaration != nullptr &&
        !is_union(device))
      compare_bit_fields(host, layout, device, path);
    if (layout.size == 0 || device.size == 0) {
      proved_ = false;
    } else if (layout.size != device.size) {
      errors_.push_back(str_format("has {} of {} on the host and {} on the device",
                                   path.empty() ? spelling(host) : path,
                                   counted(layout.size, "byte"), device.size));
    } else if (host.kind == Kind::array && device.kind == Kind::array &&
               layout.parts[0].size == device.element->size) {
      compare(*host.element, *device.element, path.empty() ? path : path + "[]");
    } else if (are_std_arrays(host, device)) {
      compare_contents(host, *device.fields[0].type, path);
    } else if (host.kind == Kind::record && device.kind == Kind::record) {
      compare_fields(host, layout, device, path);
    } else if (host.kind == Kind::opaque || device.kind == Kind::opaque) {
      // Where one side cannot list its fields, only a library's name vouches for their order.
      proved_ = proved_ && is_library_pair(host, device);
    } else {
      // A flat array may stand for one with rows, but rows of another length suggest a mistake.
      if (has_rows(host) && has_rows(device)) warnings_.push_back(both(host, device, path));
      compare_leaves(host, layout, device, 0, path, "");
    }
  }

  void compare_fields(const Type& host, const Layout& layout, const Type& device,
                      const std::string& path) {
    const HostFields ours{host, layout, device};
    std::size_t matched = 0;
    for (const Field& theirs : fields(device)) {
      const std::string place = inside(path, theirs.name);
      const auto named = ours.named_like(theirs);
      if (named && layout.parts[*named].offset == theirs.offset) {
        ++matched;
        compare_member(*host.fields[*named].type, *theirs.type, place);
      } else if (named && ours.has_unique_name(theirs)) {
        errors_.push_back(str_format("has {} at offset {} on the host and {} on the device", place,
                                     layout.parts[*named].offset, theirs.offset));
      } else if (const auto placed = ours.placed_like(theirs)) {
        const Field& twin = host.fields[*placed];
        compare_member(*twin.type, *theirs.type, place);
        if (twin.name.empty() || theirs.name.empty() || !ours.has_unique_name(theirs)) continue;
        warnings_.push_back(str_format("has {} on the host where the device has {}",
                                       inside(path, twin.name), place));
      } else {
        compare_leaves(host, layout, *theirs.type, theirs.offset, path, std::string(theirs.name));
      }
    }
    proved_ = proved_ && (matched == host.field_count || is_library_pair(host, device));
  }

  /// The index of the field that has the byte at `offset`.
  static std::optional<std::size_t> part_at(const Layout& layout, std::size_t offset) {
    const auto next = std::ranges::upper_bound(layout.parts, offset, {}, &Layout::offset);
    if (next == layout.parts.begin() || offset >= next[-1].offset + next[-1].size)
      return std::nullopt;
    return next - layout.parts.begin() - 1;
  }

  /// Any integer may stand for bit-fields, but no floating-point number and no pointer.
  void compare_bit_fields(const Type& host, const Layout& layout, const Type& device,
                          const std::string& path) {
    for (const Member& member : device.declaration->members) {
      const std::size_t offset = member.bit_offset / 8;
      const auto index = member.bits != 0 ? part_at(layout, offset) : std::nullopt;
      if (!index) continue;
      const Field& ours = host.fields[*index];
      const Kind kind = innermost(*ours.type).kind;
      if (kind != Kind::floating && kind != Kind::pointer) continue;
      errors_.push_back(str_format("has {} as {} on the host where the device has the bit-field {}",
                                   inside(path, ours.name), spelling(*ours.type), member.name));
      return;
    }
  }

  /// A mirror may spell a member another way: an integer for a class, or bytes for anything.
  void compare_member(const Type& host, const Type& device, const std::string& path) {
    const Layout layout = layout_of(host, abi_);
    const bool is_divided_otherwise =
        is_compound(host) != is_compound(device) && layout.size == device.size;
    if (is_divided_otherwise && !compare_narrow_floats(host, device)) {
      compare_leaves(host, layout, device, 0, path, "");
    } else {
      compare(host, device, path);
    }
  }

  /// What lies at `offset` in `host`, if it is to be compared as a whole with the device's class
  /// `part`: an instance of the same template, or whatever stands for a narrow float.
  [[nodiscard]] const Type* matching_host_part(const Type& part, const Type& host,
                                               const Layout& layout, std::size_t offset) const {
    if (offset == 0 && layout.size == part.size) {
      const bool is_namesake = is_class(host) && !is_unnamed(host) &&
                               unqualified(name_of(host)) == unqualified(name_of(part));
      if (is_namesake || (is_narrow_float(part) && compare_narrow_floats(host, part))) return &host;
    }
    if (offset >= layout.size) return nullptr;
    if (host.kind == Kind::array && !layout.parts.empty()) {
      const Layout& element = layout.parts.front();
      // Bytes may be padding, or room for anything.
      if (element.size == 1 && !is_class(*host.element)) return nullptr;
      return matching_host_part(part, *host.element, element, offset % element.size);
    }
    const auto index = host.kind == Kind::record ? part_at(layout, offset) : std::nullopt;
    if (!index) return nullptr;
    return matching_host_part(part, *host.fields[*index].type, layout.parts[*index],
                              offset - layout.parts[*index].offset);
  }

  /// For structs that are divided up differently: each scalar of `part`, which lies at `offset`,
  /// against what the host has there.
  void compare_leaves(const Type& host, const Layout& layout, const Type& part, std::size_t offset,
                      const std::string& path, const std::string& label) {
    proved_ = false;
    if (is_unknown(part) || leaves_left_ == 0) return;
    --leaves_left_;
    if (const Type* twin =
            is_class(part) ? matching_host_part(part, host, layout, offset) : nullptr) {
      compare(*twin, part, inside(path, label));
    } else if (part.kind == Kind::opaque) {
      return;
    } else if (part.kind == Kind::record) {
      for (const Field& field : fields(part)) {
        compare_leaves(host, layout, *field.type, offset + field.offset, path,
                       inside(label, field.name));
      }
    } else if (part.kind == Kind::array) {
      const std::size_t stride = part.element->size;
      // Bytes may be padding, or room for anything.
      if (is_unknown(*part.element) || (stride == 1 && !is_class(*part.element))) return;
      for (std::size_t at = 0; at < part.size && leaves_left_ != 0; at += stride) {
        compare_leaves(host, layout, *part.element, offset + at, path,
                       str_format("{}[{}]", label, at / stride));
      }
    } else if (const auto leaf = leaf_at(host, layout, offset, part.size)) {
      const bool is_whole = !is_compound(*leaf->type) ||
                            (is_narrow_float(*leaf->type) && leaf->type->size == part.size);
      if (is_whole) compare(*leaf->type, part, inside(path, label));
    } else {
      errors_.push_back(
          str_format("has nothing on the host for {}, which is {} at offset {} on the device",
                     inside(path, label), spelling(part), offset));
    }
  }

  Abi abi_;
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
  bool proved_ = true;
  bool arguments_proved_ = true;
  std::size_t leaves_left_ = 65536;  ///< a variable may have billions, all alike
};

}  // namespace

SourceVerdict compare_with_source(const Type& host, const Type& device, Abi abi) {
  SourceComparison comparison{abi};
  comparison.compare(host, device, "");
  return comparison.verdict();
}

}  // namespace gantry::detail
