// NVIDIA does not document what a cubin adds to ELF. The tests hold this reader to cuobjdump.

#include <algorithm>
#include <unordered_map>

#include "image/elf.hpp"
#include "image/readers.hpp"

namespace gantry::detail {
namespace {

constexpr int cuda_machine = 190;
constexpr std::uint8_t object_symbol = 1;
constexpr std::uint8_t function_symbol = 2;
constexpr std::uint8_t texture_symbol = 10;  // then surfaces and samplers
constexpr std::uint8_t relocatable_object_symbol = 13;
constexpr std::uint8_t kernel_flag = 0x10;

namespace attribute {
constexpr std::uint8_t max_block = 0x05;
constexpr std::uint8_t required_block = 0x10;
constexpr std::uint8_t parameter = 0x17;
constexpr std::uint8_t cluster = 0x3d;
constexpr std::uint8_t explicit_cluster = 0x3e;
constexpr std::uint8_t max_cluster_rank = 0x3f;
constexpr std::uint8_t large_parameter = 0x45;
constexpr std::uint8_t blocks_are_clusters = 0x5b;
constexpr std::uint8_t architecture_specific = 0x09;  // in .nv.compat
}  // namespace attribute

/// A record is `u8 format, u8 attribute, u16 value`; in format 4, `value` bytes follow.
template <class Visit>
void for_each_record(Bytes section, Visit visit) {
  for (std::size_t at = 0; at < section.size();) {
    const Bytes head = section.part(at, 4, "an attribute");
    const bool sized = head.at<std::uint8_t>(0) == 4;
    const std::size_t size = sized ? head.at<std::uint16_t>(2) : 0;
    visit(head.at<std::uint8_t>(1),
          sized ? section.part(at + 4, size, "an attribute") : head.part(2, 2, "an attribute"));
    at += 4 + size;
  }
}

void read_attributes(Bytes section, KernelInfo& kernel) {
  std::vector<std::pair<std::size_t, ParameterInfo>> found;
  for_each_record(section, [&](std::uint8_t code, Bytes value) {
    const auto dimensions = [&] { return value.at<std::array<unsigned, 3>>(0); };
    if (code == attribute::max_block) kernel.max_block = dimensions();
    if (code == attribute::required_block) kernel.required_block = dimensions();
    if (code == attribute::cluster) kernel.cluster = dimensions();
    if (code == attribute::explicit_cluster) kernel.needs_cluster = true;
    if (code == attribute::max_cluster_rank) kernel.max_cluster_blocks = value.at<unsigned>(0);
    if (code == attribute::blocks_are_clusters) kernel.grid_counts_clusters = true;
    if (code != attribute::parameter && code != attribute::large_parameter) return;

    const auto word = value.at<std::uint32_t>(8);
    ParameterInfo parameter{.size = code == attribute::parameter ? word >> 18U : word & 0xffffU};
    if (parameter.size == 0) {
      parameter.kind = DeclaredKind::reference;
    } else {
      parameter.offset = value.at<std::uint16_t>(6);
    }
    found.emplace_back(value.at<std::uint16_t>(4), parameter);
  });
  std::ranges::sort(found, {}, [](const auto& record) { return record.first; });
  for (const auto& [ordinal, parameter] : found) {
    if (ordinal != kernel.parameters.size()) {
      throw Malformed{str_format("it is corrupt: the parameters of '{}' skip a number",
                                 printable(kernel.name))};
    }
    kernel.parameters.push_back(parameter);
  }
}

Arch arch_of(const ElfFile& elf) {
  const bool old = elf.abi_version() < 8;
  bool specific = (elf.flags() & (old ? 0x800U : 0x8U)) != 0;
  const auto compat = std::ranges::find(elf.sections(), ".nv.compat", &ElfFile::Section::name);
  if (compat != elf.sections().end()) {
    for_each_record(elf.contents(*compat), [&](std::uint8_t code, Bytes value) {
      if (code == attribute::architecture_specific) specific = value.at<std::uint8_t>(0) != 0;
    });
  }
  return {static_cast<int>((elf.flags() >> (old ? 0U : 8U)) & 0xffU), specific ? 'a' : '\0'};
}

std::optional<Space> space_of(const ElfFile::Symbol& symbol) {
  if (symbol.type >= texture_symbol && symbol.type < relocatable_object_symbol) {
    return Space::reference;
  }
  const bool is_data = symbol.type == object_symbol || symbol.type == relocatable_object_symbol;
  if (!is_data || symbol.section == nullptr) return std::nullopt;
  if (symbol.section->name == ".nv.constant3") return Space::constant;
  if (symbol.section->name.starts_with(".nv.global")) return Space::global;
  return std::nullopt;
}

std::string_view initial_bytes(const ElfFile& elf, const ElfFile::Symbol& symbol) {
  const bool stored = symbol.section != nullptr && (symbol.section->name == ".nv.constant3" ||
                                                    symbol.section->name == ".nv.global.init");
  return stored ? elf.contents(*symbol.section).part(symbol.value, symbol.size, "a variable").data()
                : "";
}

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with("\177ELF"); }

bool is_cubin(std::string_view bytes) {
  return is_elf(bytes) &&
         Bytes{bytes, "the file"}.part(0, 20, "the ELF header").at<std::uint16_t>(18) ==
             cuda_machine;
}

ImageEntry read_cubin(std::string_view bytes) {
  if (!is_cubin(bytes)) throw Malformed{"it is corrupt: a cubin entry is no cubin"};
  const ElfFile elf{bytes};
  Budget budget{bytes.size(), "its kernels share their attributes"};

  constexpr std::string_view prefix = ".nv.info.";
  std::unordered_map<std::string_view, const ElfFile::Section*> attributes;
  for (const ElfFile::Section& section : elf.sections()) {
    if (section.name.starts_with(prefix)) attributes[section.name.substr(prefix.size())] = &section;
  }

  ImageEntry entry{
      .format = Format::cubin, .arch = arch_of(elf), .address_size = elf.is_64_bit() ? 64 : 32};
  for (const ElfFile::Symbol& symbol : elf.symbols()) {
    if (const auto space = space_of(symbol)) {
      entry.variables.push_back({.name = symbol.name,
                                 .space = *space,
                                 .size = static_cast<std::size_t>(symbol.size),
                                 .initialiser = initial_bytes(elf, symbol)});
    } else if (symbol.type == function_symbol && (symbol.other & kernel_flag) != 0 &&
               symbol.section != nullptr) {
      KernelInfo& kernel = entry.kernels.emplace_back(KernelInfo{.name = symbol.name});
      const auto section = attributes.find(symbol.name);
      if (section == attributes.end()) continue;
      const Bytes records = elf.contents(*section->second);
      budget.spend(records.size());
      read_attributes(records, kernel);
    }
  }
  return entry;
}

}  // namespace gantry::detail
