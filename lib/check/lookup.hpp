#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "check/compare.hpp"
#include "image/image_state.hpp"

// From the name that a user wrote to one kernel or variable of an image's entry.

namespace gantry::detail {

/// The evidence on each kernel that `name` may mean.
std::vector<Evidence> find_kernels(const ImageState& image, std::size_t entry,
                                   std::string_view name, Where where);

Report kernel_not_found(const ImageState& image, std::size_t entry, std::string_view name,
                        Where where);

Report kernel_ambiguous(const std::vector<Evidence>& candidates, std::string_view name);

struct Choice {
  Report report;
  const Evidence* evidence;  ///< null unless the report is ok
};

/// Tells overloads apart by the signature. There must be a candidate.
Choice choose_kernel(const std::vector<Evidence>& candidates, std::string_view name, Signature host,
                     Abi abi);

/// Finds a variable and checks it against the host's type, or throws `SignatureError`. An array
/// of size 0 stands for one of any length.
const VariableInfo& find_variable(const ImageState& image, std::size_t entry, std::string_view name,
                                  Space space, const Type& host, Where where);

}  // namespace gantry::detail
