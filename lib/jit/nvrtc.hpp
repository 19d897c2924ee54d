#pragma once

#include <string>
#include <vector>

#include <nvrtc.h>

#include <gantry/jit/compile.hpp>

#define GANTRY_NVRTC_FUNCTIONS(X) \
  X(nvrtcAddNameExpression)       \
  X(nvrtcCompileProgram)          \
  X(nvrtcCreateProgram)           \
  X(nvrtcDestroyProgram)          \
  X(nvrtcGetCUBIN)                \
  X(nvrtcGetCUBINSize)            \
  X(nvrtcGetErrorString)          \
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

  int version = 0;  ///< 13000 for 13.0
};

/// Loads NVRTC at the first call, or throws `CompileError`.
Nvrtc nvrtc(Where where);

/// The numbers of the architectures that it compiles for, ascending.
std::vector<int> supported_architectures(Where where);

/// One call of the compiler.
struct Invocation {
  Source source;
  std::vector<Source> headers = {};
  std::vector<std::string> flags = {};
  std::vector<std::string> expressions = {};  ///< whose symbols are wanted
  Format format = Format::cubin;
};

struct Outcome {
  bool ok = false;
  std::string log = {};
  std::string code = {};
  std::vector<std::string> symbols = {};  ///< one for each expression
};

Outcome invoke(const Invocation& invocation, Where where);

}  // namespace gantry::detail
