#pragma once

#include "jit/headers/header_search.hpp"

namespace gantry::detail {

/// The variant of the architecture that an instruction in the log needs, such as sm_90a; nothing if
/// the log is about something else.
std::optional<Arch> specific_arch_for(std::string_view log, Arch arch);

/// Throws `CompileError` with the log, and the way out if the cause is a known one.
[[noreturn]] void refuse_source(const Request& request, const HeaderSearch& headers,
                                const std::string& log, Where where);

/// Throws `CompileError` if the source has tile kernels, and the code has no kernel for them.
void refuse_tile_kernels(const Request& request, const HeaderSearch& headers, std::string_view code,
                         Where where);

/// A warning for each way in which NVRTC's code for this source is known to differ from nvcc's.
std::vector<std::string> differences_from_nvcc(const Request& request, const HeaderSearch& headers,
                                               std::string_view code);

}  // namespace gantry::detail
