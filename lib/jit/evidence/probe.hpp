#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/compilers/invocation.hpp"
#include "jit/evidence/candidate_names.hpp"

namespace gantry::detail {

/// Code that follows a source and has the compiler describe types in it, adding nothing to the
/// output. A constant expression writes each description, which comes back as the template
/// arguments in the symbol of a kernel that is declared and never defined.
class Probe {
 public:
  /// With `tells_results`, the answer for a function starts with the type of its result.
  explicit Probe(std::vector<std::string_view> fields, bool tells_results = false)
      : fields_(std::move(fields)), tells_results_(tells_results) {}

  /// Asks about an address, such as `&k<float>`.
  void ask(std::string_view address);

  /// Asks about a name that may not exist.
  void ask(const CandidateNames::Entity& entity);

  /// Asks about the overload of a device function that has this list of parameters: "(int, float)".
  void ask_overload(std::string_view name, std::string_view parameters);

  [[nodiscard]] bool empty() const { return count_ == 0; }

  /// Adds the code, and an expression for each question after those that are there.
  void attach(Invocation& invocation) const;

  /// For each question, its types as source notes spell them; nothing if it had no answer.
  [[nodiscard]] std::vector<std::optional<std::string>> answers(const Outcome& outcome) const;

  /// Whether the probe, rather than the source, may be what a log is about.
  static bool is_named_in(std::string_view log);

 private:
  std::vector<std::string_view> fields_;
  bool tells_results_;
  std::string questions_;
  std::size_t count_ = 0;
};

}  // namespace gantry::detail
