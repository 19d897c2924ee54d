#pragma once

#include <string>
#include <vector>

#include "abi/type_store.hpp"

namespace gantry::program {

/// Offsets are in the text that was parsed.
struct WrittenSignature {
  std::string kernel;           ///< as it is written, after the namespaces around it
  std::string resolved_kernel;  ///< the same, with no alias among its template arguments
  std::size_t offset;
  std::vector<const detail::Type*> parameters = {};
  std::vector<std::size_t> parameter_offsets = {};
};

/// Reads signatures, and the definitions of types among them. docs/program.md has the grammar.
/// `name` is what errors call the text.
std::vector<WrittenSignature> parse_signatures(std::string_view name, std::string_view text,
                                               detail::TypeStore& store);

}  // namespace gantry::program
