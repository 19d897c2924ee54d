#include "link/unit.hpp"

#include <algorithm>

#include <gantry/jit/link.hpp>

#include "detail/format.hpp"
#include "image/arch.hpp"
#include "image/elf.hpp"

namespace gantry::detail {
namespace {

/// The newest LTO IR of a fatbin that serves the architecture; null if it has none.
const Payload* lto_ir_for(const ImageState& image, std::size_t fatbin, Arch arch) {
  const Payload* best = nullptr;
  for (const Payload& payload : image.payloads()) {
    if (payload.fatbin == fatbin && payload.is_lto && runs_on(Format::ptx, payload.arch, arch) &&
        (best == nullptr || payload.arch.number > best->arch.number))
      best = &payload;
  }
  return best;
}

Unit readable_unit(const ImageState& image, std::size_t index, Where where) {
  const ImageEntry& entry = image.entry(index, where);
  const std::string& code = image.code(index, where);
  return {.name = image.name(),
          .kind = entry.format == Format::ptx ? Unit::Kind::ptx : Unit::Kind::cubin,
          .bytes = code,
          .arch = entry.arch,
          .entry = &entry,
          .notes = image.source(index, where),
          .symbols = link_symbols(code, entry.format)};
}

}  // namespace

std::vector<Unit> units_of(const Image& image, Arch arch, Where where) {
  const ImageState& state = Access::state(image).require("image", where);
  std::vector<Unit> units;
  for (const std::size_t index : state.best_entries_for(arch)) {
    Unit& unit = units.emplace_back(readable_unit(state, index, where));
    // Gantry's own IR is stored as the compiler gave it. Only the linker can unpack any other.
    const Payload* ir = lto_ir_for(state, state.payloads()[index].fatbin, arch);
    if (ir != nullptr && ir->is_stored) {
      unit.kind = Unit::Kind::lto_ir;
      unit.bytes = ir->bytes;
    } else if (ir != nullptr && is_fatbin(state.bytes()) && state.payloads().back().fatbin == 0) {
      unit.kind = Unit::Kind::fatbin;
      unit.bytes = state.bytes();
    } else if (unit.kind == Unit::Kind::cubin && !ElfFile{unit.bytes}.is_relocatable()) {
      throw LinkError(str_format("{} is not relocatable, so it cannot be linked; compile it with "
                                 "--relocatable, .relocatable = true, or nvcc's -rdc=true",
                                 state.name()),
                      where);
    }
  }
  if (const Payload* ir = lto_ir_for(state, 0, arch);
      units.empty() && ir != nullptr && is_fatbin(state.bytes()))
    units.push_back({state.name(), Unit::Kind::fatbin, state.bytes(), ir->arch});
  if (units.empty()) {
    throw LinkError(str_format("{} holds {}, and so cannot be linked for {}", state.name(),
                               state.summary(), arch.name()),
                    where);
  }
  return units;
}

}  // namespace gantry::detail
