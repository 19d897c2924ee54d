#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "check/compare.hpp"
#include "check/image_index.hpp"
#include "image/image_state.hpp"

// From the name that a user wrote to one kernel or variable among some entries of an image.

namespace gantry::detail {

/// The evidence on each kernel that `name` may mean, from every entry that has it.
std::vector<Evidence> find_builds(const ImageState& image, Entries entries, std::string_view name,
                                  Where where);

/// The best build of each of those kernels. Static kernels of several files stay apart.
std::vector<Evidence> distinct_kernels(const ImageState& image, std::vector<Evidence> builds);

Report kernel_not_found(const ImageState& image, Entries entries, std::string_view name,
                        Where where);

Report kernel_ambiguous(const std::vector<Evidence>& candidates, std::string_view name);

struct Choice {
  Report report;
  const Evidence* evidence;  ///< null unless the report is ok
};

/// Tells overloads apart by the signature. There must be a candidate.
Choice choose_kernel(const std::vector<Evidence>& candidates, std::string_view name, Signature host,
                     Abi abi);

struct FoundVariable {
  std::size_t entry;
  const VariableInfo* info;
};

/// Finds a variable and checks it against the host's type, or throws `SignatureError`. An array
/// of size 0 stands for one of any length.
FoundVariable find_variable(const ImageState& image, Entries entries, std::string_view name,
                            Space space, const Type& host, Where where);

}  // namespace gantry::detail
