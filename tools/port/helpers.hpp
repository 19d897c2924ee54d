#pragma once

#include "calls.hpp"

namespace gantry::port {

/// Every place where the file names a static function, so that it can be given more parameters.
struct Helper {
  struct Use {
    const Token* name;
    const Node* function;  ///< that it is in
    const Node* argument;  ///< for the parameter in question
  };

  std::vector<const Token*> declarations;
  std::vector<Use> uses;  ///< a macro may make several of one name
};

/// Nothing unless `parameter` names one of the function's, and the compiler saw each of its calls.
std::optional<Helper> find_helper(const Node& function, const Node& parameter,
                                  const Syntax& syntax);

}  // namespace gantry::port
