#pragma once

#include <gantry/jit/compile.hpp>

#include "jit/cache/dependencies.hpp"
#include "jit/request.hpp"

// `compile`, for a GPU that the caller has found, and with what a build tool wants to know too.
namespace gantry::detail {

struct Compiled {
  Image image;
  Dependencies dependencies;
  bool is_relocatable;
};

/// Whether the options leave an architecture to the GPU.
bool needs_device(const CompileOptions& options);

Compiled compile_for(const Source& source, const CompileOptions& options, TargetDevice device,
                     Where where);

}  // namespace gantry::detail
