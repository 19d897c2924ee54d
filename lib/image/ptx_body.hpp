#pragma once

#include <cstddef>
#include <vector>

#include <gantry/image/contents.hpp>

namespace gantry::detail {

/// What a kernel's body does with some bytes of a parameter. It only suggests: correct code turns
/// integers into addresses, and moves floats about as integers.
struct ParameterUse {
  std::size_t parameter = 0;
  std::size_t offset = 0;
  std::size_t size = 0;
  bool as_address = false;
  bool as_float = false;    ///< loaded alone as a float, or computed with as one
  bool as_integer = false;  ///< computed with as an integer
};

/// One for each value that the body loads from a parameter.
std::vector<ParameterUse> read_parameter_uses(const KernelInfo& kernel);

}  // namespace gantry::detail
