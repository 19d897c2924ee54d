#pragma once

#include <string_view>

#include <gantry/image/contents.hpp>

// What a kernel's code shows of its behaviour. `code` is the whole of its entry. Where the code
// does not tell, the answer is true.
namespace gantry::detail {

/// Whether it may wait for the kernel ahead of it, as `cudaGridDependencySynchronize` does.
bool may_wait_for_dependencies(const ImageEntry& entry, std::string_view code,
                               const KernelInfo& kernel);

/// The variables that it may name, less those that compilers and libraries never write.
std::vector<const VariableInfo*> variables_in_reach(const ImageEntry& entry,
                                                    const KernelInfo& kernel);

}  // namespace gantry::detail
