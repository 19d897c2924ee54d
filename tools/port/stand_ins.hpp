#pragma once

#include "syntax.hpp"

namespace gantry::port {

/// Declarations for what the missing headers must have had, where the file leaves no doubt that
/// matters. Without them the compiler drops whole statements. Empty if there are none.
std::string stand_ins(const Syntax& syntax);

}  // namespace gantry::port
