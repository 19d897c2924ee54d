#include "abi/layout.hpp"

#include <algorithm>
#include <optional>

#include "abi/spelling.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

Layout member_layout(const Type& type, Abi abi);

/// A 32-bit host is foreign even to its own ABI, because `DevicePtr` has 64 bits there.
bool is_native(Abi abi) { return abi == host_abi && pointer_size(abi) == 8; }

Layout underivable(const Type& type, Abi abi, std::string_view reason) {
  return {.obstacle = str_format("the layout of {} under {} cannot be derived: {}", spelling(type),
                                 spelling(abi), reason)};
}

/// What a struct's declaration says beyond its field types. None of it can be read directly: these
/// are guesses that reproduce the host's offsets.
struct Attributes {
  std::size_t packing;                   ///< no field is aligned to more
  std::size_t align;                     ///< `alignas` on the struct
  std::vector<std::size_t> field_align;  ///< `alignas` on each field
};

/// The least and the greatest alignment, from `first` to `last`, that would put a field at `offset`
/// when the one before it ends at `end`. Both are 0 if none would.
std::pair<std::size_t, std::size_t> alignments_giving(std::size_t offset, std::size_t end,
                                                      std::size_t first, std::size_t last) {
  std::size_t least = 0;
  std::size_t most = 0;
  for (std::size_t align = first; align <= last; align *= 2) {
    if (align_up(end, align) != offset) continue;
    if (least == 0) least = align;
    most = align;
  }
  return {least, most};
}

/// The weakest and the strongest attributes that explain the host's layout.
std::optional<std::pair<Attributes, Attributes>> infer_attributes(const Type& record) {
  std::size_t natural = 1;
  for (const Field& field : fields(record)) natural = std::max(natural, field.type->align);
  const bool raised = record.align > natural;
  Attributes weakest{.packing = record.align < natural ? record.align : SIZE_MAX,
                     .align = raised ? record.align : 1,
                     .field_align = {}};
  Attributes strongest = weakest;

  std::size_t end = 0;
  for (const Field& field : fields(record)) {
    const std::size_t own = std::min(field.type->align, weakest.packing);
    const auto [least, most] = alignments_giving(field.offset, end, own, record.align);
    if (least == 0) return std::nullopt;
    const bool moved = least > own;
    weakest.field_align.push_back(moved ? least : 1);
    // A raised alignment may be the struct's own, or that of any field that happens to have it.
    strongest.field_align.push_back(moved || (raised && most == record.align) ? most : 1);
    end = field.offset + field.type->size;
  }
  if (align_up(std::max<std::size_t>(end, 1), record.align) != record.size) return std::nullopt;
  // A field that visibly has the whole alignment accounts for it.
  if (std::ranges::count(weakest.field_align, record.align) != 0) {
    for (std::size_t i = 0; i < record.field_count; ++i) {
      if (weakest.field_align[i] == 1) strongest.field_align[i] = 1;
    }
  }
  return std::pair{weakest, strongest};
}

Layout lay_out_members(std::vector<Layout> parts, const Attributes& attributes) {
  Layout layout{.align = attributes.align, .parts = std::move(parts)};
  for (std::size_t i = 0; i < layout.parts.size(); ++i) {
    Layout& part = layout.parts[i];
    const std::size_t align =
        std::max(std::min(part.align, attributes.packing), attributes.field_align[i]);
    part.offset = align_up(layout.size, align);
    layout.size = part.offset + part.size;
    layout.align = std::max(layout.align, align);
  }
  layout.size = align_up(std::max<std::size_t>(layout.size, 1), layout.align);
  return layout;
}

Layout with_natural_align(Layout record) {
  bool natural = true;
  for (const Layout& part : record.parts) {
    record.natural_align = std::max(record.natural_align, part.natural_align);
    natural = natural && part.offset % part.natural_align == 0;
  }
  if (!natural || record.size % record.natural_align != 0) record.natural_align = 1;
  return record;
}

Layout record_layout(const Type& record, Abi abi) {
  std::vector<Layout> parts;
  for (const Field& field : fields(record)) {
    parts.push_back(member_layout(*field.type, abi));
    if (!parts.back().obstacle.empty()) return parts.back();
    parts.back().offset = field.offset;
  }
  if (is_native(abi)) return {.size = record.size, .align = record.align, .parts = parts};

  const auto attributes = infer_attributes(record);
  if (!attributes) return underivable(record, abi, "no packing or alignas explains its offsets");
  Layout layout = lay_out_members(parts, attributes->first);
  const Layout other = lay_out_members(parts, attributes->second);
  if (layout.align != other.align ||
      !std::ranges::equal(layout.parts, other.parts, {}, &Layout::offset, &Layout::offset)) {
    return underivable(record, abi,
                       "its host layout fits more than one use of alignas, and they differ there");
  }
  return layout;
}

Layout member_layout(const Type& type, Abi abi) {
  if (type.kind == Kind::record) return with_natural_align(record_layout(type, abi));
  if (type.kind == Kind::array) {
    Layout element = member_layout(*type.element, abi);
    if (!element.obstacle.empty()) return element;
    return {.size = element.size * (type.size / type.element->size),
            .align = element.align,
            .natural_align = element.natural_align,
            .parts = {element}};
  }
  if (type.kind == Kind::opaque) {
    // Aligned to less than a pointer, it holds nothing that an ABI changes, unless it is packed.
    const bool may_be_packed = type.align == 1 && type.size >= sizeof(void*);
    const bool same =
        (type.align < alignof(void*) && !may_be_packed) || (abi == host_abi && type.align < 8);
    if (!same && !is_native(abi)) {
      return underivable(type, abi,
                         "its fields cannot be listed, and it may hold pointers or 8-byte values");
    }
    return {.size = type.size, .align = type.align};
  }
  const std::size_t size = scalar_size(type, abi);
  return {
      .size = size, .align = abi == Abi::ilp32_sysv && size == 8 ? 4 : size, .natural_align = size};
}

}  // namespace

std::size_t scalar_size(const Type& type, Abi abi) {
  if (type.width == Width::address) return pointer_size(abi);
  if (type.width == Width::device_long) return abi == Abi::lp64 ? 8 : 4;
  return type.size;
}

std::optional<Leaf> leaf_at(const Type& type, const Layout& layout, std::size_t offset,
                            std::size_t size) {
  if (offset >= layout.size) return std::nullopt;
  std::optional<Leaf> leaf;
  if (type.kind == Kind::array) {
    const Layout& element = layout.parts.front();
    if (element.size == 1 && size > 1) return Leaf{&type, ""};
    leaf = leaf_at(*type.element, element, offset % element.size, size);
    if (leaf) leaf->path.insert(0, str_format("[{}]", offset / element.size));
  } else if (type.kind == Kind::record) {
    for (std::size_t i = 0; i < type.field_count && !leaf; ++i) {
      const Layout& part = layout.parts[i];
      if (offset >= part.offset)
        leaf = leaf_at(*type.fields[i].type, part, offset - part.offset, size);
      if (leaf) leaf->path.insert(0, "." + field_label(type, i));
    }
  } else if (type.kind == Kind::opaque || (offset == 0 && size == layout.size)) {
    leaf = Leaf{&type, ""};
  }
  return leaf;
}

Layout layout_of(const Type& type, Abi abi) {
  Layout layout = member_layout(type, abi);
  // This ABI's rule for 8-byte values holds only inside structs, and only clang still compiles for
  // it.
  if (abi == Abi::ilp32_sysv) layout.align = std::max(layout.align, layout.natural_align);
  return layout;
}

}  // namespace gantry::detail
