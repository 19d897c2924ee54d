#pragma once

#include <string>
#include <string_view>

namespace gantry::program {

/// The DWARF sections of PTX as an ELF file, which is what libdw reads; empty if it has none. That
/// spares running ptxas, which takes many minutes on a large kernel that was compiled with `-G`.
/// Addresses are left as 0, since no type depends on one. Throws `Malformed`.
std::string assemble_debug_sections(std::string_view ptx);

}  // namespace gantry::program
