#pragma once

#include "jit/cache/cache_entry.hpp"
#include "jit/request.hpp"

// Each compiler's way from a request to its result, with no cache. They throw `CompileError`.
namespace gantry::detail {

Artifact build_with_nvrtc(const Request& request, bool precompile_headers, Where where);
Artifact build_with_nvcc(const Request& request, Where where);

/// Differs whenever another build of the compiler could be chosen.
std::string identity_of_nvrtc(Where where);
std::string identity_of_nvcc(Where where);

/// A unit for link-time optimisation: the IR, and PTX from which Gantry reads what is in that.
std::string lto_unit(std::string_view ir, std::string_view ptx, Arch arch);

}  // namespace gantry::detail
