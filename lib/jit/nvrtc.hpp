#pragma once

#include <nvrtc.h>

#include <gantry/detail/where.hpp>

#define GANTRY_NVRTC_FUNCTIONS(X) \
  X(nvrtcCompileProgram)          \
  X(nvrtcCreateProgram)           \
  X(nvrtcDestroyProgram)          \
  X(nvrtcGetCUBIN)                \
  X(nvrtcGetCUBINSize)            \
  X(nvrtcGetErrorString)          \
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

  int major = 0;
  int minor = 0;
};

/// Loads NVRTC at the first call, or throws `CompileError`.
Nvrtc nvrtc(Where where);

}  // namespace gantry::detail
