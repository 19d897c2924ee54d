#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gantry::program {

/// A parameter as Triton's IR declares it. That has no constness, and no sign for an integer.
struct TritonParameter {
  std::string name = {};  ///< empty where the IR only numbers it
  std::string_view type =
      {};  ///< in C++, of the pointee if it is a pointer; empty if there is none
  bool is_pointer = false;
  unsigned divisibility = 1;
};

/// The parameters of a kernel in the text of a .ttir or .ttgir file. Nothing if it has no whole
/// declaration of that kernel.
std::optional<std::vector<TritonParameter>> read_triton_parameters(std::string_view ir,
                                                                   std::string_view kernel);

}  // namespace gantry::program
