#pragma once

#include <string_view>
#include <vector>

#include <gantry/image/image.hpp>

namespace gantry::detail {

/// A kernel, a device function or a variable that the device linker matches between units.
struct LinkSymbol {
  std::string_view name;
  bool is_kernel = false;
  bool is_variable = false;
  bool is_defined = false;
  bool is_weak = false;  ///< as inline functions and templates are
  bool is_constant = false;
};

/// Of PTX or a relocatable cubin, which must have been read without fault. A declaration that
/// nothing uses is left out. The result points into `code`, which a NUL must follow.
std::vector<LinkSymbol> link_symbols(std::string_view code, Format format);

/// Whether the driver defines it, as it does `vprintf`.
bool is_provided_by_driver(std::string_view symbol);

/// Whether libcudadevrt.a may define it.
bool is_in_device_runtime(std::string_view symbol);

}  // namespace gantry::detail
