#pragma once

#include <gantry/jit/link.hpp>

#include "jit/request.hpp"

namespace gantry::detail {

/// `link`, for a GPU that the caller has found.
Image link_for(const std::vector<Image>& units, const LinkOptions& options, TargetDevice device,
               Where where);

}  // namespace gantry::detail
