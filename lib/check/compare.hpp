#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <gantry/abi/abi.hpp>
#include <gantry/abi/type.hpp>
#include <gantry/check/report.hpp>
#include <gantry/image/contents.hpp>

#include "abi/parameter_space.hpp"

namespace gantry::detail {

/// All that is known of one kernel. Its name is evidence too, if it is mangled.
struct Evidence {
  std::string origin = {};             ///< "row_filter.ptx:21"
  const KernelInfo* kernel = nullptr;  ///< as in the entry that is loaded: count and sizes
  const KernelInfo* ptx = nullptr;     ///< the same kernel in PTX, if any: kinds and the body
  const std::vector<const Type*>* source = nullptr;  ///< its parameters, as the compiler saw them
  std::vector<std::string_view> names = {};  ///< of its parameters; none, or some empty, if unknown
  std::optional<int> address_size = {};
  std::size_t limit = parameter_limit;
  std::size_t entry = 0;  ///< its index in the image
};

/// The one comparison behind every check.
Report compare(Signature host, Abi abi, const Evidence& evidence);

}  // namespace gantry::detail
