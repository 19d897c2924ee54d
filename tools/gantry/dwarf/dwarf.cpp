#include "dwarf/dwarf.hpp"

#include <algorithm>
#include <memory>

#include "check/symbols/names.hpp"
#include "detail/format.hpp"
#include "dwarf/dwarf_types.hpp"
#include "dwarf/ptx_dwarf.hpp"
#include "image/malformed.hpp"
#include "image/readers.hpp"

namespace gantry::program {
namespace {

/// A kernel's parameters, or a variable itself.
using DeclaringEntries = std::map<std::string, std::vector<DwarfEntry>>;

[[noreturn]] void refuse_dwarf(const char* reason) {
  throw detail::Malformed{detail::str_format("its DWARF cannot be read: {}",
                                             reason != nullptr ? reason : "it is cut short")};
}

void find_declarations(const DwarfEntry& scope, const Declarations& wanted, DeclaringEntries& found,
                       int depth) {
  constexpr int deepest_namespace = 64;
  for (const DwarfEntry& entry : scope.children()) {
    if (entry.tag() == DW_TAG_namespace && depth < deepest_namespace)
      find_declarations(entry, wanted, found, depth + 1);
    const bool is_function = entry.tag() == DW_TAG_subprogram && entry.has(DW_AT_low_pc);
    if (!is_function && entry.tag() != DW_TAG_variable) continue;
    std::string_view symbol = entry.string(DW_AT_MIPS_linkage_name);
    if (symbol.empty()) symbol = entry.string(DW_AT_linkage_name);
    std::string key = detail::source_name(symbol.empty() ? entry.name() : symbol).declaration();
    if (!wanted.contains(key)) continue;
    std::vector<DwarfEntry> entries = is_function ? entry.children() : std::vector{entry};
    std::erase_if(entries, [&](const DwarfEntry& child) {
      return !child.has(DW_AT_type) || (is_function && child.tag() != DW_TAG_formal_parameter);
    });
    found.try_emplace(std::move(key), std::move(entries));
  }
}

}  // namespace

bool can_read_dwarf() { return true; }

Declarations read_dwarf(std::string_view code, const Declarations& outlines,
                        detail::TypeStore& store) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  std::string writable = detail::is_elf(code) ? std::string(code) : assemble_debug_sections(code);
  if (writable.empty()) return {};
  const std::unique_ptr<Elf, decltype(&elf_end)> elf{elf_memory(writable.data(), writable.size()),
                                                     elf_end};
  if (!elf) refuse_dwarf(elf_errmsg(0));
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf{
      dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr), dwarf_end};
  if (!dwarf) refuse_dwarf(dwarf_errmsg(0));

  DeclaringEntries found;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  int status = 0;
  while ((status = dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr)) ==
         0)
    find_declarations(DwarfEntry{root}, outlines, found, 0);
  if (status < 0) refuse_dwarf(dwarf_errmsg(0));

  DwarfTypes types{store};
  for (const auto& [key, entries] : found) {
    // One may be missing from the DWARF, so each is tried in every place that it can have.
    const std::vector<Declared>& known = outlines.at(key);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      for (std::size_t at = i; at + entries.size() <= i + known.size(); ++at) {
        if (known[at].type != nullptr) types.learn(entries[i].type(), *known[at].type);
      }
    }
  }
  Declarations declarations;
  for (const auto& [key, entries] : found) {
    std::vector<Declared>& items = declarations[key];
    for (const DwarfEntry& entry : entries)
      items.push_back({store.keep(detail::printable(entry.name())), &types.type_of(entry.type())});
  }
  return declarations;
}

}  // namespace gantry::program
