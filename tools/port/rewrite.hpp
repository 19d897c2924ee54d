#pragma once

#include "edits.hpp"
#include "plan.hpp"

namespace gantry::port {

struct Dialect {
  bool is_c89 = false;
  bool is_typed = false;
};

/// The edits that carry the plans out.
Edits rewrite(const std::list<Plan>& plans, const std::list<Call>& calls, const Syntax& syntax,
              Dialect dialect);

}  // namespace gantry::port
