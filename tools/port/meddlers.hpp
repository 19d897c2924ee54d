#pragma once

#include "calls.hpp"

namespace gantry::port {

/// The file's functions that may change a handle or legacy state, themselves or through others.
struct Meddlers {
  std::set<const Node*> of_any;
  std::set<const Node*> of_shapes;  ///< those that may do more than set parameters and launch
};

Meddlers find_meddlers(const Syntax& syntax, const std::list<Call>& calls);

}  // namespace gantry::port
