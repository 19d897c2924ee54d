#include "commands/check_output.hpp"

#include "check/report.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::str_format;

bool is_error(const Finding& finding, bool strict) {
  return finding.severity == Severity::error || strict;
}

std::string place_json(const Place& place) {
  return str_format(R"({{"file": {}, "line": {}, "column": {}}})", json_string(place.file),
                    place.line, place.column);
}

std::string string_or_null(const std::string& value) {
  return value.empty() ? "null" : json_string(value);
}

}  // namespace

bool passes(const Report& report, bool strict) { return strict ? report.clean() : report.ok(); }

std::string as_diagnostics(const CheckResult& result, bool strict) {
  detail::ReportState state = *detail::Access::state(result.report);
  std::string lines;
  for (std::size_t i = 0; i < state.findings.size(); ++i) {
    const Finding& finding = state.findings[i];
    const bool names_kernel = finding.message == state.headline;
    lines +=
        str_format("{}: {} {}\n", styled(Style::bold, result.places[i].text()),
                   is_error(finding, strict) ? styled(Style::red, "error:")
                                             : styled(Style::yellow, "warning:"),
                   one_line(names_kernel ? finding.message
                                         : str_format("{}: {}", result.kernel, finding.message)));
  }
  if (state.findings.empty()) {
    lines += one_line(state.headline) + "\n";
  } else if (state.findings.front().message != state.headline) {
    for (auto& [host, kernel] : state.rows) {
      host = one_line(host);
      kernel = one_line(kernel);
    }
    lines += str_format("  {}{}\n", one_line(state.headline), table(state));
  }
  for (const std::string& note : state.notes) lines += str_format("  {}\n", one_line(note));
  return lines;
}

std::string as_json(const CheckResult& result, bool strict) {
  const detail::ReportState& state = *detail::Access::state(result.report);
  std::vector<std::string> findings;
  findings.reserve(state.findings.size());
  for (std::size_t i = 0; i < state.findings.size(); ++i) {
    const Finding& finding = state.findings[i];
    findings.push_back(
        str_format(R"({{"severity": "{}", "parameter": {}, "message": {}, "place": {}}})",
                   is_error(finding, strict) ? "error" : "warning",
                   finding.parameter ? std::to_string(*finding.parameter) : "null",
                   json_string(finding.message), place_json(result.places[i])));
  }
  std::vector<std::string> notes;
  notes.reserve(state.notes.size());
  for (const std::string& note : state.notes) notes.push_back(json_string(note));
  return str_format(R"({{"kernel": {}, "place": {}, "file": {}, "symbol": {}, "ok": {}, )"
                    R"("findings": [{}], "notes": [{}]}})",
                    json_string(result.kernel), place_json(result.signature),
                    string_or_null(result.file), string_or_null(state.symbol),
                    passes(result.report, strict), detail::join(findings, ", "),
                    detail::join(notes, ", "));
}

}  // namespace gantry::program
