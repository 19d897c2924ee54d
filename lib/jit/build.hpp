#pragma once

#include "jit/cache.hpp"
#include "jit/request.hpp"

namespace gantry::detail {

struct Compiled {
  Image image;
  Dependencies dependencies;
  bool was_cached;
};

/// `compile`, with what a build tool wants to know too.
Compiled compile_request(const Request& request, const CompileOptions& options, Where where);

}  // namespace gantry::detail
