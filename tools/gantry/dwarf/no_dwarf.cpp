// In place of dwarf.cpp, where there is no libdw.

#include "dwarf/dwarf.hpp"

namespace gantry::program {

bool can_read_dwarf() { return false; }

Declarations read_dwarf(std::string_view /*code*/, const Declarations& /*outlines*/,
                        detail::TypeStore& /*store*/) {
  return {};
}

}  // namespace gantry::program
