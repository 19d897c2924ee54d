#pragma once

#include "jit/compilers/toolkit.hpp"
#include "jit/headers/header_search.hpp"

// NVRTC by itself is freestanding. A hosted compile also has the standard headers, and the names
// that nvcc declares without being asked.
namespace gantry::detail {

struct HostedMode {
  std::string folder;                ///< of Gantry's headers, which lasts as long as the process
  std::vector<std::string> folders;  ///< all that are searched, in order
  std::vector<std::string> flags;
};

/// Throws `CompileError` if there is nowhere to put the headers.
HostedMode hosted_mode_for(const HeaderSearch& headers, Where where);

/// Changes the hosting, which may be none, so that a compile may get past what its log complains
/// of. Returns false if nothing is left to try.
bool adjust_for_errors(HostedMode& hosted_mode, std::string_view log, const HeaderSearch& headers);

/// Whether the source could compile without hosting, and yet mean something else than to nvcc.
bool expects_hosting(const HeaderSearch& headers);

}  // namespace gantry::detail
