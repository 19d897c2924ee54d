#pragma once

#include <cstdint>

#include <gantry/image/image.hpp>

#include "helpers.hpp"
#include "legacy/ledger.hpp"
#include "meddlers.hpp"

namespace gantry::port {

/// Why some calls cannot be rewritten.
struct Refusal {
  std::string reason;
  bool is_entangled = false;  ///< they may use state from elsewhere, or leave some for elsewhere
};

/// A variable that takes the place of some bytes of the legacy state.
struct Member {
  std::int64_t offset;
  ValueType type;
  std::string name;
  bool may_be_part = false;  ///< of a parameter that starts earlier, or be several
};

/// What a setter becomes.
struct Assignment {
  Member* member = nullptr;
  std::string value = {};  ///< empty for the high half of a pair, which just goes
};

struct PlannedLaunch {
  const Call* call;
  std::vector<const Member*> members = {};
  std::int64_t size = 0;
  /// Its members may not be the kernel's parameters one for one, so they go as the bytes they were.
  bool is_packed = false;
  std::optional<legacy::Wanted> kernel = {};
};

/// A launch shape that goes from a caller to its helper, as new arguments.
struct Loan {
  const Token* name;  ///< of the helper, where it is called or declared
  bool has_shared_size;
};

/// Calls that share one set of new variables.
struct Plan {
  std::vector<const Call*> calls;
  const Node* function = nullptr;  ///< whose locals those are; null if they are the file's
  std::list<Member> members = {};
  std::map<const Call*, Assignment> assignments = {};
  std::vector<PlannedLaunch> launches = {};
  std::vector<Loan> lent = {};      ///< at calls of helpers
  std::vector<Loan> borrowed = {};  ///< at the declarations of its own function
};

struct Goal {
  std::optional<Image> kernels;
  bool is_typed = false;
};

struct Verdicts {
  std::list<Plan> plans;
  std::map<const Call*, std::string> refused;  ///< launches
};

Verdicts make_plans(const Syntax& syntax, const std::list<Call>& calls, const Meddlers& meddlers,
                    const Handovers& handovers, const Goal& goal);

// These two throw `Refusal`.

/// Finds the members, and what each setter assigns.
void assign_members(Plan& plan, const Syntax& syntax);

/// Finds the members that make up a launch, from the calls that reach it.
PlannedLaunch lay_out(const Plan& plan, const Call& launch, const Settings& settings,
                      const std::set<std::string>& names, const Goal& goal, const Source& source);

}  // namespace gantry::port
