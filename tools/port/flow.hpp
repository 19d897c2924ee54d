#pragma once

#include "calls.hpp"

namespace gantry::port {

/// The local integers of a function that only its own plain statements read and write.
std::set<std::string> plain_integers(const Node& function, const Syntax& syntax,
                                     const std::list<Call>& calls);

/// Whether it is `ALIGN_UP(offset, n)` or `ALIGN_OFFSET`, of NVIDIA's samples, with its header
/// missing.
bool is_undeclared_alignment(const Node& node);

/// Follows every path through each function, and fills in the calls' offsets and sizes and what
/// reaches each launch. Nothing is assumed of the state in which a function is entered.
void trace_flow(const Syntax& syntax, std::list<Call>& calls);

}  // namespace gantry::port
