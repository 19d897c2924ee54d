#pragma once

#include <string>
#include <vector>

#include <gantry/check/report.hpp>

#include "places.hpp"

namespace gantry::program {

/// What `check` found for one signature in one file.
struct CheckResult {
  std::string kernel;  ///< as it is written
  Place signature;
  std::string file;  ///< empty if no file has the kernel
  Report report;
  std::vector<Place> places = {};  ///< one for each finding
};

/// With `strict`, a warning is an error, here and in the two forms of output.
bool passes(const Report& report, bool strict);

/// Lines in the form that editors follow.
std::string as_diagnostics(const CheckResult& result, bool strict);

/// One object, on one line.
std::string as_json(const CheckResult& result, bool strict);

}  // namespace gantry::program
