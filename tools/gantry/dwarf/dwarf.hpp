#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "abi/type_store.hpp"

// The types in the DWARF of a cubin or of PTX. NVIDIA's compilers leave out namespaces, alignments
// and an enum's sign, so those are taken from the outline of the same type that other evidence
// gives.
namespace gantry::program {

/// A parameter or a variable.
struct Declared {
  std::string_view name = {};
  const detail::Type* type = nullptr;  ///< null where nothing is known
};

/// By the name in the source, with a function's parameter list, since the symbol of a static one
/// differs from compilation to compilation. A variable has one item.
using Declarations = std::map<std::string, std::vector<Declared>>;

/// False in a program that was built without libdw, where `read_dwarf` finds nothing.
bool can_read_dwarf();

/// What the DWARF says of the symbols in `outlines`, whose types may be null. An unused
/// `__grid_constant__` parameter is missing from it. Throws `Malformed`.
Declarations read_dwarf(std::string_view code, const Declarations& outlines,
                        detail::TypeStore& store);

}  // namespace gantry::program
