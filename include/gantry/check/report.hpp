#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <gantry/detail/handle.hpp>
#include <gantry/error.hpp>

namespace gantry {

namespace detail {
struct ReportState;
}

/// How sure a finding is. Only an error stops a launch.
enum class Severity : std::uint8_t {
  warning,  ///< a suspicion
  error,    ///< a contradiction of a declaration
};

/// One disagreement between a host signature and a kernel.
struct Finding {
  Severity severity = Severity::error;        ///< an error makes its report not `ok()`
  std::optional<std::size_t> parameter = {};  ///< empty if it concerns the whole kernel
  std::string message = {};                   ///< for people; its wording may change
};

/// The outcome of comparing a host signature with a kernel. Shared and immutable.
class GANTRY_API Report {
 public:
  /// Nothing contradicts the signature.
  [[nodiscard]] bool ok() const noexcept;

  /// Nothing is suspicious either.
  [[nodiscard]] bool clean() const noexcept;

  /// The errors and warnings. They last as long as this report or a copy.
  [[nodiscard]] std::span<const Finding> findings() const noexcept;

  /// Both parameter lists, the findings, and what the evidence could not prove. For people: the
  /// wording may change.
  [[nodiscard]] std::string text() const;

 private:
  friend detail::Access;
  explicit Report(detail::Shared<const detail::ReportState> state) : state_(state) {}

  detail::Shared<const detail::ReportState> state_;
};

/// A kernel or variable that is not there, or is not what the host declared.
class GANTRY_API SignatureError : public Error {
 public:
  /// Takes its message from the text of the report.
  explicit SignatureError(const Report& report, std::source_location where = {})
      : Error(report.text(), where), report_(report) {}

  /// The findings, for a program to examine.
  [[nodiscard]] const Report& report() const noexcept { return report_; }

 private:
  Report report_;
};

}  // namespace gantry
