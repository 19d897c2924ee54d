#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <gantry/dry_run/dry_run.hpp>
#include <gantry/image/contents.hpp>

namespace gantry::dry_run {

/// Gives each argument its type and value as text, from its bytes and what the kernel declares.
void decode(const KernelInfo& kernel, std::vector<DecodedArgument>& arguments);

/// Writes a variable's first value into zeroed memory. In PTX only a flat list of numbers is
/// understood, which is what compilers write; an address or an expression stays zero.
void initialise(const VariableInfo& variable, Format format, std::byte* memory);

}  // namespace gantry::dry_run
