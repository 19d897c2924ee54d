#pragma once

#include "checks.hpp"

namespace gantry::port {

struct Setter {
  [[nodiscard]] const Statement& statement() const { return *checked.statement; }

  const Call* call;
  CheckedCall checked;
  bool is_common = false;  ///< it runs before each of the site's launches, on every path
};

/// Some launches of one function, with the calls that set all that they use. No other launch uses
/// any of that.
struct Site {
  /// What may run between a statement and a launch that follows it.
  [[nodiscard]] Tokens code_after(const Statement& statement) const;

  std::vector<const Call*> calls = {};
  std::vector<Setter> setters = {};
  std::vector<const Call*> launches = {};
  std::vector<Tokens> handlers = {};  ///< of its setters' failures
  const Statement* last_launch = nullptr;
  const Statement* around_launches = nullptr;  ///< a statement that they can all be declared before
  const Statement* block = nullptr;            ///< the innermost that has them all
  Tokens extent = {};  ///< from the first call to the end of any loop around the last
  std::set<std::string> kernel_names = {};  ///< that the handle was looked up by; empty if unknown
};

/// Calls whose state may pass from one place to another, so that only the running program can tell
/// what a launch uses.
struct SharedStateCalls {
  std::vector<const Call*> calls;
  std::string reason;
};

/// All of a file's legacy calls. No site can be of the same function as a scattered call.
struct Sites {
  std::vector<Site> whole;
  std::vector<SharedStateCalls> scattered;
};

/// Throws an `Obstacle` if some call is where no statement can be found.
Sites find_sites(const HostFile& file);

/// The bytes that a parameter's setter covers, if they are known.
std::optional<Range> bytes_of(const HostFile& file, const Call& setter);

}  // namespace gantry::port
