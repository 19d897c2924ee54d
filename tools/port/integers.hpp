#pragma once

#include "calls.hpp"

// Which variables can be followed as offsets.
namespace gantry::port {

/// The local integers of a function that only its own plain statements read and write.
std::set<std::string> plain_integers(const Node& function, const Syntax& syntax,
                                     const std::list<Call>& calls);

/// Whether what a call names has no declaration, so that it may be a macro.
bool is_undeclared(const Node& call);

/// Whether it is `ALIGN_UP(offset, n)` or `ALIGN_OFFSET`, of NVIDIA's samples, with its header
/// missing.
bool is_undeclared_alignment(const Node& node);

}  // namespace gantry::port
