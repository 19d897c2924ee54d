#pragma once

#include <string>
#include <vector>

#include <nvrtc.h>

#include "jit/compilers/invocation.hpp"
#include "jit/compilers/toolkit.hpp"

#define GANTRY_NVRTC_FUNCTIONS(X) \
  X(nvrtcAddNameExpression)       \
  X(nvrtcCompileProgram)          \
  X(nvrtcCreateProgram)           \
  X(nvrtcDestroyProgram)          \
  X(nvrtcGetCUBIN)                \
  X(nvrtcGetCUBINSize)            \
  X(nvrtcGetErrorString)          \
  X(nvrtcGetLTOIR)                \
  X(nvrtcGetLTOIRSize)            \
  X(nvrtcGetLoweredName)          \
  X(nvrtcGetNumSupportedArchs)    \
  X(nvrtcGetPTX)                  \
  X(nvrtcGetPTXSize)              \
  X(nvrtcGetProgramLog)           \
  X(nvrtcGetProgramLogSize)       \
  X(nvrtcGetSupportedArchs)       \
  X(nvrtcVersion)

namespace gantry::detail {

struct Nvrtc {
#define GANTRY_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  GANTRY_NVRTC_FUNCTIONS(GANTRY_MEMBER)
#undef GANTRY_MEMBER

  Toolkit toolkit;
  int version = 0;                 ///< 13000 for 13.0
  std::vector<int> architectures;  ///< that it compiles for, ascending
};

/// Loads it at the first call, for good, or throws `CompileError`.
const Nvrtc& nvrtc(const Toolkit& toolkit, Where where);

/// The first NVRTC that suits the architecture and the driver, or else the one that comes nearest.
/// `driver` is its version, and 0 if the code is for no driver in particular.
const Nvrtc& choose_nvrtc(Arch arch, Format format, int driver, Where where);

Outcome invoke(const Nvrtc& api, const Invocation& invocation, Where where);

}  // namespace gantry::detail
