#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <dwarf.h>
#include <elfutils/libdw.h>

namespace gantry::program {

/// One debugging information entry, as libdw reads it. An absent one stands for `void`.
class DwarfEntry {
 public:
  DwarfEntry() = default;
  explicit DwarfEntry(const Dwarf_Die& die) : die_(die), is_present_(true) {}

  [[nodiscard]] int tag() const { return is_present_ ? dwarf_tag(&die_) : DW_TAG_unspecified_type; }
  [[nodiscard]] Dwarf_Off offset() const { return is_present_ ? dwarf_dieoffset(&die_) : 0; }
  [[nodiscard]] std::string_view name() const { return string(DW_AT_name); }

  /// Empty if there is no such attribute.
  [[nodiscard]] std::string_view string(unsigned attribute) const {
    Dwarf_Attribute found;
    const char* value = dwarf_formstring(find(attribute, found));
    return value != nullptr ? value : "";
  }

  /// 0 if there is no such attribute, or it is larger than any size.
  [[nodiscard]] std::size_t number(unsigned attribute) const {
    Dwarf_Attribute found;
    Dwarf_Word value = 0;
    return dwarf_formudata(find(attribute, found), &value) == 0 && value <= largest ? value : 0;
  }

  [[nodiscard]] std::int64_t enumerator_value() const {
    Dwarf_Attribute found;
    Dwarf_Sword value = 0;
    return dwarf_formsdata(find(DW_AT_const_value, found), &value) == 0 ? value : 0;
  }

  /// A member's offset, which DWARF 2 writes as an expression and libdw reads as one either way.
  [[nodiscard]] std::size_t member_offset() const {
    Dwarf_Attribute found;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    const bool is_read =
        dwarf_getlocation(find(DW_AT_data_member_location, found), &operations, &count) == 0;
    return is_read && count == 1 && operations->number <= largest ? operations->number : 0;
  }

  [[nodiscard]] bool has(unsigned attribute) const {
    Dwarf_Attribute found;
    return find(attribute, found) != nullptr;
  }

  [[nodiscard]] DwarfEntry type() const {
    Dwarf_Attribute found;
    Dwarf_Die target;
    return dwarf_formref_die(find(DW_AT_type, found), &target) != nullptr ? DwarfEntry{target}
                                                                          : DwarfEntry{};
  }

  [[nodiscard]] std::vector<DwarfEntry> children() const {
    std::vector<DwarfEntry> all;
    Dwarf_Die child;
    for (int status = is_present_ ? dwarf_child(&die_, &child) : 1; status == 0;
         status = dwarf_siblingof(&child, &child))
      all.emplace_back(child);
    return all;
  }

  static constexpr std::size_t largest = SIZE_MAX >> 16U;

 private:
  Dwarf_Attribute* find(unsigned attribute, Dwarf_Attribute& into) const {
    return is_present_ ? dwarf_attr_integrate(&die_, attribute, &into) : nullptr;
  }

  mutable Dwarf_Die die_ = {};  ///< libdw fills in its abbreviation at first use
  bool is_present_ = false;
};

}  // namespace gantry::program
