#pragma once

#include <string_view>
#include <vector>

#include <gantry/jit/compile.hpp>

// NVRTC has no standard library. These thin headers forward to its built-in functions and to CCCL's
// cuda::std, with the types of the host.
namespace gantry::detail {

/// Those that are searched after all other folders.
std::vector<Source> standard_headers();

/// Those that are searched before the toolkit's of the same name.
std::vector<Source> toolkit_overrides();

/// Among the standard ones: what nvcc gives every file without any #include.
inline constexpr std::string_view implicit_header = "nvcc_implicit.h";

/// Among them too: it makes `__host__` mean nothing.
inline constexpr std::string_view no_host_header = "no_host.h";

/// Whether `std::name` is in the implicit header, or in another header that needs none of CCCL.
bool is_declared_without_cccl(std::string_view name);

/// Whether it is a header that only host code has a use for. Gantry's declares next to nothing.
bool is_host_header(std::string_view name);

}  // namespace gantry::detail
