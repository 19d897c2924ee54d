#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The C++ runtime's demangler refuses any name of over 1,024 characters, and the symbols of
// template libraries are often longer. This reads the part of the Itanium grammar that kernels use,
// and spells it as the runtime would.

namespace gantry::detail {

/// A part of a mangled name. Back-references share nodes, so the spelling may be far longer.
struct MangledNode {
  enum class Role : std::uint8_t {
    word,       ///< the text
    sequence,   ///< the children, one after another
    list,       ///< the children, with commas between them
    pack,       ///< a list that is one template argument
    expansion,  ///< the child, once for each element of the pack in it
    parameter,  ///< the enclosing function's template argument with this index
    instance,   ///< a template and the list of its arguments
    qualified,  ///< a type, with the text after it
    pointer,    ///< to the child; the text is `*`, `&` or `&&`
    array,      ///< the element and the extent
    function,   ///< a function type's result and parameter list
    lambda,     ///< a parameter list, in which a template parameter is `auto`
    entity,     ///< a function's result, name and parameter list, and any template arguments
  };

  Role role = Role::word;
  std::string text = {};
  std::vector<const MangledNode*> children = {};
  std::size_t index = 0;
};

/// How deep the parts of a mangled name may nest.
inline constexpr int deepest_mangling = 256;

/// The root among the nodes that it adds to `nodes`; null if the symbol cannot be read.
const MangledNode* parse_mangled(std::string_view symbol, std::deque<MangledNode>& nodes);

/// Nothing if the symbol cannot be read, or if its spelling has over `limit` characters.
std::optional<std::string> demangle_long(std::string_view symbol, std::size_t limit);

}  // namespace gantry::detail
