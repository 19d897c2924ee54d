#pragma once

#include <string>
#include <vector>

#include <gantry/check/report.hpp>

namespace gantry::detail {

struct ReportState {
  struct Row {
    std::string host;
    std::string kernel;
  };

  std::string headline = {};
  std::string symbol = {};     ///< of the kernel that was compared, if one was
  std::vector<Row> rows = {};  ///< one for each parameter
  std::vector<Finding> findings = {};
  std::vector<std::string> notes = {};
};

/// The parameter lists side by side, each line after a newline.
std::string table(const ReportState& report);

Report make_report(ReportState state);

/// A report with one error and no table.
Report refusal(std::string message, std::vector<std::string> notes = {});

}  // namespace gantry::detail
