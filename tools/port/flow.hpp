#pragma once

#include "meddlers.hpp"

namespace gantry::port {

/// Follows every path through each function, and fills in the calls' offsets and sizes and what
/// reaches each launch. Nothing is assumed of the state in which a function is entered.
Handovers trace_flow(const Syntax& syntax, std::list<Call>& calls, const Meddlers& meddlers);

}  // namespace gantry::port
