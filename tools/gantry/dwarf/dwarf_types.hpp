#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "abi/type_store.hpp"
#include "dwarf/dwarf_entry.hpp"

namespace gantry::program {

/// Turns DWARF's types into descriptors. A class that a field points to has no fields of its own,
/// so the result has no cycles but through `Declaration::definition`.
class DwarfTypes {
 public:
  explicit DwarfTypes(detail::TypeStore& store) : store_(store) {}

  /// Tells what other evidence calls a type and its parts. All of that comes before any `type_of`.
  void learn(const DwarfEntry& type, const detail::Type& outline, int depth = 0);

  const detail::Type& type_of(const DwarfEntry& type);

 private:
  /// How much of a class is described.
  enum class Reach : std::uint8_t { pointees, value, name };

  const detail::Type& describe(const DwarfEntry& written, Reach reach, int depth);
  const detail::Type& describe_anew(const DwarfEntry& type, Reach reach, int depth);
  const detail::Type& array(const DwarfEntry& type, Reach reach, int depth);
  const detail::Type& function(const DwarfEntry& type, int depth);
  const detail::Type& enumeration(const DwarfEntry& type);
  const detail::Type& record(const DwarfEntry& type, Reach reach, int depth);
  std::vector<detail::Member> members(const DwarfEntry& type, int depth);

  [[nodiscard]] const detail::Type* outline_of(const DwarfEntry& type) const;
  std::string_view keep(std::string_view name);

  detail::TypeStore& store_;
  std::map<Dwarf_Off, const detail::Type*> outlines_;
  std::set<std::pair<Dwarf_Off, const detail::Type*>> learnt_;
  std::map<std::pair<Dwarf_Off, Reach>, const detail::Type*> described_;
  std::vector<std::pair<DwarfEntry, detail::Declaration*>> awaiting_definition_;
};

}  // namespace gantry::program
