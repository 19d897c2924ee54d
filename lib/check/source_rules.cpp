#include <algorithm>

#include "abi/spelling.hpp"
#include "check/rules.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

bool is_class(const Type& type) { return type.kind == Kind::record || type.kind == Kind::opaque; }

bool same_name(const Type& host, const Type& device) {
  return is_unnamed(host) || is_unnamed(device) ||
         same_class_name(canonical(spelling(host)), canonical(device.name));
}

class SourceComparison {
 public:
  explicit SourceComparison(Abi abi) : abi_(abi) {}

  /// Two types that stand in the same place, and so should be the same. `path` is that place.
  void compare(const Type& host, const Type& device, const std::string& path) {
    if (host.is_wildcard) {
      proved_ = false;
    } else if (!agree(host, device, path)) {
      errors_.push_back(both(host, device, path));
    }
  }

  [[nodiscard]] SourceVerdict verdict() const {
    constexpr std::size_t most = 4;
    const bool refused = !errors_.empty();
    std::vector<std::string> reasons = refused ? errors_ : warnings_;
    if (reasons.empty()) return {std::nullopt, proved_};
    if (const std::size_t count = reasons.size(); count > most) {
      reasons.resize(most);
      reasons.push_back(text("and {} more", count - most));
    }
    return {Objection{refused ? Severity::error : Severity::warning, join(reasons, "; ")}, proved_};
  }

 private:
  static std::string both(const Type& host, const Type& device, const std::string& path) {
    return text("{} {} on the host and {} on the device",
                path.empty() ? "is" : text("has {} as", path), spelling(host), spelling(device));
  }

  static std::string inside(const std::string& path, std::string_view field) {
    return path.empty() || field.empty() || field[0] == '[' ? path + std::string(field)
                                                            : text("{}.{}", path, field);
  }

  /// False if they are of different kinds. What differs inside them is recorded.
  bool agree(const Type& host, const Type& device, const std::string& path) {
    if (host.kind == Kind::pointer && device.kind == Kind::pointer) {
      if (host.points_to_const && !device.points_to_const) return false;
      const bool untyped =
          host.element->kind == Kind::nothing || device.element->kind == Kind::nothing;
      return untyped || pointees_agree(*host.element, *device.element, path);
    }
    if (is_compound(host) && is_compound(device)) {
      const std::size_t before = errors_.size();
      compare_contents(host, device, path);
      if (errors_.size() == before && is_class(host) && is_class(device) &&
          !same_name(host, device)) {
        warnings_.push_back(both(host, device, path));
      }
      return true;
    }
    if (is_compound(host) || is_compound(device) || scalar_size(host, abi_) != device.size)
      return false;
    if (host.is_enum && device.is_enum && !same_name(host, device))
      warnings_.push_back(both(host, device, path));
    // The compiler, not the author, chooses the sign of a plain enum.
    return host.kind == device.kind ||
           ((host.is_enum || device.is_enum) && is_integer(host) && is_integer(device));
  }

  bool pointees_agree(const Type& host, const Type& device, const std::string& path) {
    // A function or an array has only its spelling, which is each compiler's own.
    const auto is_unreadable = [](const Type& type) {
      return type.size == 0 && (type.name.ends_with(')') || type.name.ends_with(']'));
    };
    if (!is_unreadable(host) && !is_unreadable(device)) return agree(host, device, path);
    proved_ = false;
    return true;
  }

  void compare_contents(const Type& host, const Type& device, const std::string& path) {
    const Layout layout = host.size != 0 ? layout_of(host, abi_) : Layout{};
    if (layout.size == 0 || device.size == 0) {
      proved_ = false;
    } else if (layout.size != device.size) {
      errors_.push_back(text("has {} of {} on the host and {} on the device",
                             path.empty() ? spelling(host) : path, counted(layout.size, "byte"),
                             device.size));
    } else if (host.kind == Kind::array && device.kind == Kind::array &&
               layout.parts[0].size == device.element->size) {
      compare(*host.element, *device.element, path.empty() ? path : path + "[]");
    } else if (host.kind == Kind::record && device.kind == Kind::record) {
      compare_fields(host, layout, device, path);
    } else if (host.kind == Kind::opaque || device.kind == Kind::opaque) {
      // Of a class such as __half, the name is all that there is to know.
      proved_ =
          proved_ && host.kind == device.kind && !is_unnamed(device) && same_name(host, device);
    } else {
      compare_leaves(host, layout, device, 0, path, "");
    }
  }

  void compare_fields(const Type& host, const Layout& layout, const Type& device,
                      const std::string& path) {
    const auto ours = fields(host);
    const auto is_shared = [&](const Field& field) {
      return std::ranges::count(fields(device), field.name, &Field::name) != 0;
    };
    proved_ = proved_ && std::ranges::all_of(ours, is_shared);
    for (const Field& theirs : fields(device)) {
      const std::string place = inside(path, theirs.name);
      const auto named = std::ranges::find(ours, theirs.name, &Field::name);
      if (named != ours.end()) {
        const std::size_t offset =
            layout.parts[static_cast<std::size_t>(named - ours.begin())].offset;
        if (offset == theirs.offset) {
          compare_member(*named->type, *theirs.type, place);
        } else {
          errors_.push_back(text("has {} at offset {} on the host and {} on the device", place,
                                 offset, theirs.offset));
        }
        continue;
      }
      const auto part = std::ranges::find_if(layout.parts, [&](const Layout& one) {
        return one.offset == theirs.offset && one.size == theirs.type->size;
      });
      if (part == layout.parts.end()) {
        compare_leaves(host, layout, *theirs.type, theirs.offset, path, std::string(theirs.name));
        continue;
      }
      const Field& twin = ours[static_cast<std::size_t>(part - layout.parts.begin())];
      compare_member(*twin.type, *theirs.type, place);
      if (!twin.name.empty())
        warnings_.push_back(
            text("has {} on the host where the device has {}", inside(path, twin.name), place));
    }
  }

  /// A mirror may spell a member another way: a short for a __half, or bytes for anything.
  void compare_member(const Type& host, const Type& device, const std::string& path) {
    const Layout layout = layout_of(host, abi_);
    if (is_compound(host) != is_compound(device) && layout.size == device.size) {
      compare_leaves(host, layout, device, 0, path, "");
    } else {
      compare(host, device, path);
    }
  }

  /// For structs that are divided up differently: each scalar of `part`, which lies at `offset`,
  /// against what the host has there.
  void compare_leaves(const Type& host, const Layout& layout, const Type& part, std::size_t offset,
                      const std::string& path, const std::string& label) {
    proved_ = false;
    if (part.kind == Kind::opaque || leaves_left_ == 0) return;
    --leaves_left_;
    if (part.kind == Kind::record) {
      for (const Field& field : fields(part)) {
        compare_leaves(host, layout, *field.type, offset + field.offset, path,
                       inside(label, field.name));
      }
    } else if (part.kind == Kind::array) {
      const std::size_t stride = part.element->size;
      // Bytes may be padding, or room for anything.
      for (std::size_t at = 0; stride > 1 && at < part.size && leaves_left_ != 0; at += stride) {
        compare_leaves(host, layout, *part.element, offset + at, path,
                       text("{}[{}]", label, at / stride));
        if (part.element->kind == Kind::opaque) break;
      }
    } else if (const auto leaf = leaf_at(host, layout, offset, part.size)) {
      if (!is_compound(*leaf->type)) compare(*leaf->type, part, inside(path, label));
    } else {
      errors_.push_back(
          text("has nothing on the host for {}, which is {} at offset {} on the device",
               inside(path, label), spelling(part), offset));
    }
  }

  Abi abi_;
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
  bool proved_ = true;
  std::size_t leaves_left_ = 65536;  ///< a variable may have billions, all alike
};

}  // namespace

SourceVerdict compare_with_source(const Type& host, const Type& device, Abi abi) {
  SourceComparison comparison{abi};
  comparison.compare(host, device, "");
  return comparison.verdict();
}

}  // namespace gantry::detail
