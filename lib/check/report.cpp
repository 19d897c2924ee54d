#include "check/report.hpp"

#include <algorithm>
#include <memory>

#include "detail/format.hpp"

namespace gantry {
namespace detail {
namespace {

std::string_view marker(const ReportState& report, std::size_t row) {
  std::string_view mark;
  for (const Finding& finding : report.findings) {
    if (finding.parameter != row) continue;
    if (finding.severity == Severity::error) return "<-- differs";
    mark = "<-- suspect";
  }
  if (report.rows[row].host.empty()) return "<-- missing";
  return report.rows[row].kernel.empty() ? "<-- extra" : mark;
}

}  // namespace

std::string table(const ReportState& report) {
  if (report.rows.empty()) return "";
  const std::size_t number_width = str_format("{}", report.rows.size() - 1).size();
  std::size_t host_width = 4;
  std::size_t kernel_width = 6;
  for (const auto& [host, kernel] : report.rows) {
    host_width = std::max(host_width, host.size());
    kernel_width = std::max(kernel_width, kernel.size());
  }
  std::string lines;
  const auto add = [&](std::string_view number, const ReportState::Row& row,
                       std::string_view mark) {
    lines += str_format("\n  {:>{}}  {:<{}}    {:<{}}    {}", number, number_width, row.host,
                        host_width, row.kernel, kernel_width, mark);
    lines.erase(lines.find_last_not_of(' ') + 1);
  };
  add("#", {"host", "kernel"}, "");
  for (std::size_t i = 0; i < report.rows.size(); ++i) {
    add(str_format("{}", i), report.rows[i], marker(report, i));
  }
  return lines;
}

Report make_report(ReportState state) {
  return Access::make<Report>(std::make_shared<const ReportState>(std::move(state)));
}

Report refusal(std::string message, std::vector<std::string> notes) {
  return make_report({.headline = message,
                      .findings = {{.message = std::move(message)}},
                      .notes = std::move(notes)});
}

}  // namespace detail

bool Report::ok() const noexcept {
  return std::ranges::count(state_->findings, Severity::error, &Finding::severity) == 0;
}

bool Report::clean() const noexcept { return state_->findings.empty(); }

std::span<const Finding> Report::findings() const noexcept { return state_->findings; }

std::string Report::text() const {
  std::string lines = state_->headline + detail::table(*state_);
  for (const Finding& finding : state_->findings) {
    if (finding.message == state_->headline) continue;
    lines += detail::str_format(
        "\n  {}: {}", finding.severity == Severity::error ? "error" : "warning", finding.message);
  }
  for (const std::string& note : state_->notes) lines += "\n  " + note;
  return lines;
}

}  // namespace gantry
