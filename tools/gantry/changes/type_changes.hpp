#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <gantry/abi/type.hpp>

namespace gantry::program {

/// What changed in one kernel or variable, and what its evidence does not show. Each is said once,
/// however many architectures have it.
struct Changes {
  void add(bool breaking, std::string line) {
    if (known.insert(line).second) lines.push_back(std::move(line));
    breaks = breaks || breaking;
  }

  std::vector<std::string> lines = {};
  std::set<std::string> known = {};
  bool breaks = false;
  std::set<std::string> unseen = {};  ///< "the fields of Size"
};

/// Compares two types that compilers described. Each line starts with `subject`. The caller
/// compares their own sizes.
void compare_types(const std::string& subject, const detail::Type& before,
                   const detail::Type& after, Changes& changes);

/// Whether a type's canonical name settles what it holds, as that of `float4` does and that of a
/// user's struct does not.
bool is_settled_by_name(std::string_view name);

}  // namespace gantry::program
