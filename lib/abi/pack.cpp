#include <bit>
#include <cstring>
#include <optional>

#include <gantry/error.hpp>

#include "abi/layout.hpp"
#include "abi/packed.hpp"
#include "abi/spelling.hpp"
#include "detail/format.hpp"

static_assert(std::endian::native == std::endian::little, "GPUs are little-endian; so is packing");

namespace gantry {
namespace detail {
namespace {

/// A value that the ABI has too few bits for. `path` grows as the encoder unwinds.
struct Overflow {
  std::string path;
  std::string value;
};

std::optional<Overflow> encode_scalar(const Type& type, std::size_t size, const std::byte* from,
                                      std::byte* to) {
  const bool is_signed = type.kind == Kind::signed_integer;
  std::uint64_t bits = 0;
  std::memcpy(&bits, from, type.size);
  const auto low = static_cast<std::uint32_t>(bits);
  const std::uint64_t widened =
      is_signed ? static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(low)}) : low;
  if (size < type.size && widened != bits) {
    if (type.kind == Kind::pointer) return Overflow{"", str_format("the address {:#x}", bits)};
    return Overflow{
        "", is_signed ? str_format("{}", static_cast<std::int64_t>(bits)) : str_format("{}", bits)};
  }
  std::memcpy(to, &widened, size);
  return std::nullopt;
}

std::optional<Overflow> encode(const Type& type, const Layout& layout, const std::byte* from,
                               std::byte* to) {
  if (type.kind == Kind::record) {
    for (std::size_t i = 0; i < type.field_count; ++i) {
      const Field& field = type.fields[i];
      const Layout& part = layout.parts[i];
      // A [[no_unique_address]] field shares its byte with another.
      if (field.type->kind == Kind::record && field.type->field_count == 0) continue;
      if (auto overflow = encode(*field.type, part, from + field.offset, to + part.offset)) {
        overflow->path.insert(0, "." + field_label(type, i));
        return overflow;
      }
    }
  } else if (type.kind == Kind::array) {
    const Type& element = *type.element;
    const Layout& part = layout.parts.front();
    for (std::size_t i = 0; i < type.size / element.size; ++i) {
      if (auto overflow = encode(element, part, from + (i * element.size), to + (i * part.size))) {
        overflow->path.insert(0, str_format("[{}]", i));
        return overflow;
      }
    }
  } else if (layout.size != type.size) {
    return encode_scalar(type, layout.size, from, to);
  } else {
    std::memcpy(to, from, type.size);
  }
  return std::nullopt;
}

/// The type of the value that a conversion made for this parameter: pointers become `DevicePtr`.
Type as_converted(Type parameter) {
  if (parameter.kind == Kind::pointer) parameter.size = sizeof(DevicePtr<void>);
  return parameter;
}

const PackedState& with_exact_offsets(const PackedState& state, Where where) {
  if (state.placement.exact) return state;
  throw ArgumentError(
      str_format(
          "pack: a parameter is aligned to more than {} bytes, so the offsets depend on the GPU "
          "architecture; pack against an Image with a known one, or launch through a Function",
          portable_alignment),
      where);
}

std::string argument_name(std::size_t index) {
  return index == Site::no_index ? "the value" : str_format("argument {}", index);
}

}  // namespace

void refuse_value(Site site, const Type& parameter, long double value) {
  const std::string shown = parameter.kind == Kind::floating || parameter.kind == Kind::opaque
                                ? str_format("{:g}", value)
                                : str_format("{:.0f}", value);
  throw ArgumentError(str_format("{}: {} is {}, which does not fit in {}", *site.owner,
                                 argument_name(site.index), shown, spelling(parameter)),
                      site.where);
}

void refuse_empty_argument(const std::string_view& owner, std::size_t index, Where where) {
  throw ArgumentError(str_format("{}: {} is empty: it was never assigned, or was moved from", owner,
                                 argument_name(index)),
                      where);
}

PackedArguments pack_at(const Placement* placement, Abi abi, Signature signature,
                        const void* const* values, std::string_view kernel, Where where) {
  std::vector<Layout> layouts;
  std::vector<Extent> extents;
  for (const Type* type : signature) {
    const Layout& layout = layouts.emplace_back(layout_of(*type, abi));
    if (!layout.obstacle.empty()) {
      throw ArgumentError(
          str_format("{}: argument {}: {}", kernel, extents.size(), layout.obstacle), where);
    }
    if (layout.align == 0 && placement == nullptr) {
      throw ArgumentError(
          str_format("{}: argument {} is {}, whose alignment is unknown; pack against an Image",
                     kernel, extents.size(), spelling(*type)),
          where);
    }
    extents.push_back({layout.size, layout.align});
  }

  PackedState state{
      abi, signature, placement != nullptr ? *placement : place_parameters(extents, 0), {}};
  if (state.placement.size > parameter_limit) {
    throw ArgumentError(
        str_format("{}: {}", kernel, too_many_bytes(state.placement.size, parameter_limit)), where);
  }
  state.bytes.resize(state.placement.size);
  for (std::size_t i = 0; i < signature.size(); ++i) {
    const auto overflow =
        encode(as_converted(*signature[i]), layouts[i], static_cast<const std::byte*>(values[i]),
               state.bytes.data() + state.placement.offsets[i]);
    if (!overflow) continue;
    const std::string field = overflow->path.empty()
                                  ? ""
                                  : str_format(" ({}{})", spelling(*signature[i]), overflow->path);
    throw ArgumentError(
        str_format("{}: argument {}{} is {}, which does not fit in the 32 bits of {}", kernel, i,
                   field, overflow->value, spelling(abi)),
        where);
  }
  return Access::make<PackedArguments>(std::make_shared<const PackedState>(std::move(state)));
}

PackedArguments pack(Abi abi, Signature signature, const void* const* values, Where where) {
  return pack_at(nullptr, abi, signature, values, "pack", where);
}

}  // namespace detail

const std::byte* PackedArguments::data(detail::Where where) const {
  return detail::with_exact_offsets(*state_, where).bytes.data();
}

std::size_t PackedArguments::size(detail::Where where) const {
  return detail::with_exact_offsets(*state_, where).bytes.size();
}

std::size_t PackedArguments::offset(std::size_t parameter, detail::Where where) const {
  if (parameter >= count()) {
    throw ArgumentError(
        detail::str_format("pack: there is no parameter {} among {}", parameter, count()), where);
  }
  return detail::with_exact_offsets(*state_, where).placement.offsets[parameter];
}

std::size_t PackedArguments::count() const noexcept { return state_->signature.size(); }

Abi PackedArguments::abi() const noexcept { return state_->abi; }

}  // namespace gantry
