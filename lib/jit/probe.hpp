#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/guess.hpp"
#include "jit/nvrtc.hpp"

namespace gantry::detail {

/// Code that follows a source and has the compiler describe types in it, adding nothing to the
/// output. A constant expression writes each description, which comes back as the template
/// arguments in the symbol of a kernel that is declared and never defined.
class Probe {
 public:
  explicit Probe(std::vector<std::string_view> fields) : fields_(std::move(fields)) {}

  /// Asks about an address, such as `&k<float>`.
  void ask(std::string_view address);

  /// Asks about a name that may not exist.
  void ask(const Guesses::Entity& entity);

  [[nodiscard]] bool empty() const { return count_ == 0; }

  /// Adds the code, and an expression for each question after those that are there.
  void attach(Invocation& invocation) const;

  /// For each question, its types as source notes spell them; nothing if it had no answer.
  [[nodiscard]] std::vector<std::optional<std::string>> answers(const Outcome& outcome) const;

  /// Whether the probe, rather than the source, may be what a log is about.
  static bool is_named_in(std::string_view log);

 private:
  std::vector<std::string_view> fields_;
  std::string questions_;
  std::size_t count_ = 0;
};

}  // namespace gantry::detail
