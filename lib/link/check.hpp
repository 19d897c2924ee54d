#pragma once

#include <string>
#include <vector>

#include "link/unit.hpp"

namespace gantry::detail {

/// A line for each use of a function or a variable that contradicts its definition, and for each
/// second definition.
std::vector<std::string> find_conflicts(const std::vector<Unit>& units);

/// A line for each symbol in the linker's log that no unit defines, and one if the linker may be
/// too old.
std::vector<std::string> explain_failure(const std::vector<Unit>& units, std::string_view linker,
                                         std::string_view log);

/// A line for each use that could not be compared with its definition, for lack of evidence, and
/// for each pointee that its definition aligns more strictly.
std::vector<std::string> find_warnings(const std::vector<Unit>& units);

}  // namespace gantry::detail
