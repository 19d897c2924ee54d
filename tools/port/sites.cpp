#include "sites.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

void add_setter(const HostFile& file, const Call& call, Site& site) {
  const std::string place = file.place_of(call.name());
  const std::optional<CheckedCall> checked = as_checked_call(file, call.tokens);
  const Token& first = file.statement_of(call.name()).tokens.front();
  if (!checked && file.unit.undeclared.contains(first.text))
    refuse("{} is not declared with these flags, so it may do more than check",
           file.place_of(first));
  if (!checked) refuse("the statement with {} may do more than check its result", place);
  for (const Statement* check : {checked->statement, checked->later_check}) {
    if (check == nullptr || check->kind != Statement::Kind::choice) continue;
    const Tokens handler = site.handlers.emplace_back(check->children.at(0)->tokens);
    // The driver refuses a block that is too large, and a program may go on with another.
    const bool recovers = !call.sets_parameter() && mentions(handler, {"=", "/=", ">>=", "-="}) &&
                          !mentions(handler, {"return", "goto", "throw", "exit", "abort"});
    if (recovers || std::ranges::any_of(handler, is_legacy_call))
      refuse("the program recovers if {} fails", place);
  }
  if (!is_pure(file, call.arguments[0]) ||
      (call.sets_parameter() && !is_pure(file, call.arguments[1])))
    refuse("an argument of {} may have a side effect", place);
  const bool always_runs = site.always_runs(file, *checked->statement);
  if (!call.sets_parameter() && (!always_runs || site.setter_of(call.kind) != nullptr))
    refuse("{} does not decide every launch after it", place);
  site.setters.push_back({&call, *checked, always_runs});
}

void require_plain_call(const HostFile& file, const Call& call) {
  if (!call.has_all_arguments || !file.source.directives_in(range_of(call.tokens)).empty())
    refuse("the preprocessor decides the arguments of {}", file.place_of(call.name()));
  const Token* brace = call.name().outer;
  while (brace != nullptr && !brace->is("{")) brace = brace->outer;
  if (holds(file.statement_of(call.name()).tokens, brace))
    refuse("{} is in a lambda or a local class", file.place_of(call.name()));
}

void require_plain_extent(const HostFile& file, const Site& site) {
  for (const Token& token : site.extent) {
    if (file.legacy_callers.contains(token.text) &&
        ((&token)[1].is("(") || file.definitions.has_macro(token.text)))
      refuse("{} makes legacy calls too", file.place_of(token));
    if (token.branch != token.partner->branch)
      refuse("an #if divides the brackets at {}", file.place_of(token));
  }
  const Range range{token_before(site.extent)->range.end, site.extent.back().range.end};
  for (const auto& [words, lines] : file.source.directives_in(range)) {
    if (mentions(words, {"omp"}) && !mentions(words, {"barrier"}))
      refuse("{} may put the calls in different threads", file.place_of(words[2]));
  }
  const Call& launch = *site.launches.front();
  if (may_change(file, launch.handle(), {&site.calls.front()->name(), end_of(site.extent)},
                 site.handlers))
    refuse("{} may change before {}", file.source.text(launch.handle()),
           file.place_of(launch.name()));
}

/// Fills in a site that has only its calls, or throws an `Obstacle`.
void read_site(const HostFile& file, Site& site) {
  const Token& first = site.calls.front()->name();
  for (const Call* call : site.calls) {
    require_plain_call(file, *call);
    if (call->kind == CallKind::launch) site.launches.push_back(call);
  }
  if (site.launches.empty()) refuse("{} is for a launch elsewhere", file.place_of(first));
  site.last_launch = &file.statement_of(site.launches.back()->name());
  const Statement* start = &file.statement_of(first);
  while (!start->is_in_block() || !holds(start->parent->tokens, site.last_launch->tokens.data()))
    start = start->parent;
  site.extent = {start->tokens.data(), site.last_launch->end_of_loops(&first)};
  if (!holds(site.extent, &site.calls.back()->name()))
    refuse("{} is for a later launch", file.place_of(site.calls.back()->name()));
  if (!site.always_runs(file, *start))
    refuse("an #if or a label divides {} from its launch", file.place_of(first));
  for (const Call* call : site.calls) {
    if (call->kind != CallKind::launch) add_setter(file, *call, site);
  }
  if (site.setter_of(CallKind::set_shape) == nullptr)
    refuse("{} may take its block shape from an earlier call",
           file.place_of(site.launches.front()->name()));
  require_plain_extent(file, site);
  if (file.flags.is_c89) refuse("C89 has no declarations among statements");
  site.layout = layout_of(file, site);
}

/// A site ends at a launch if the calls after it, up to the next launch, have a shape and a size.
std::deque<Site> cut_into_sites(const HostFile& file) {
  std::map<std::pair<const Statements*, std::string>, std::vector<const Call*>> by_handle;
  for (const Call& call : file.calls) {
    std::string handle;
    for (const Token& token : call.handle()) handle += token.text;
    by_handle[{&file.statements_around(call.name()), handle}].push_back(&call);
  }
  std::deque<Site> sites;
  for (const auto& [handle, calls] : by_handle) {
    for (auto call = calls.begin(); call != calls.end(); ++call) {
      const auto comes_before_launch = [&](CallKind kind) {
        const auto launch = std::ranges::find(call, calls.end(), CallKind::launch, &Call::kind);
        return std::ranges::count(call, launch, kind, &Call::kind) != 0;
      };
      if (call == calls.begin() ||
          (call[-1]->kind == CallKind::launch && comes_before_launch(CallKind::set_shape) &&
           comes_before_launch(CallKind::set_size)))
        sites.emplace_back();
      sites.back().calls.push_back(*call);
    }
  }
  std::ranges::sort(sites, {}, [](const Site& site) { return site.calls.front(); });
  return sites;
}

/// Throws an `Obstacle` if, of sites that may be for one function, one may use what another sets.
void require_independent(const HostFile& file, const std::vector<Site*>& sites) {
  bool has_shared_memory = false;
  bool are_exact = true;
  std::map<std::size_t, std::bitset<largest_parameters>> ever_set;  // by size, which a kernel fixes
  const Token* busy_until = nullptr;
  for (const Site* site : sites) {
    if (!site->obstacle.empty()) throw Obstacle{site->obstacle};
    const Token& first = site->calls.front()->name();
    if (&first < busy_until) refuse("{} is among another launch's calls", file.place_of(first));
    busy_until = end_of(site->extent);
    const Setter* shared = site->setter_of(CallKind::set_shared);
    if (shared != nullptr && file.source.text(shared->call->arguments[1]) != "0")
      has_shared_memory = true;
    are_exact = are_exact && site->layout.is_exact;
    ever_set[site->layout.size] |= site->layout.ever_set;
  }
  for (const Site* site : sites) {
    const std::string launch = file.place_of(site->launches.front()->name());
    const Layout& layout = site->layout;
    const bool is_alone = sites.size() == 1 && layout.is_fixed;
    if (has_shared_memory && site->setter_of(CallKind::set_shared) == nullptr)
      refuse("{} may take its shared memory from an earlier call", launch);
    if (site->setter_of(CallKind::set_size) == nullptr && !(is_alone && layout.pieces.empty()))
      refuse("{} may take its size from an earlier call", launch);
    if (layout.has_gaps && !is_alone && !(are_exact && ever_set[layout.size] == layout.always_set))
      refuse("the offsets do not show that {} takes no parameter from an earlier call", launch);
  }
}

/// Sites are for different functions only if their handles were looked up by different names.
std::map<std::set<std::string>, std::vector<Site*>> group_by_kernel(std::deque<Site>& sites) {
  std::map<std::string, std::set<std::string>> first_seen;
  bool are_distinct = true;
  for (const Site& site : sites) {
    are_distinct = are_distinct && !site.kernel_names.empty();
    for (const std::string& name : site.kernel_names)
      are_distinct =
          are_distinct &&
          first_seen.try_emplace(name, site.kernel_names).first->second == site.kernel_names;
  }
  std::map<std::set<std::string>, std::vector<Site*>> groups;
  for (Site& site : sites)
    groups[are_distinct ? site.kernel_names : std::set<std::string>{}].push_back(&site);
  return groups;
}

}  // namespace

bool Site::always_runs(const HostFile& file, const Statement& statement) const {
  const Token* start = statement.tokens.data();
  if (!statement.is_in_block() || start > &launches.front()->name()) return false;
  // A jump may pass it, unless to a case of a switch that ends before the launches.
  const std::vector<const Token*>& labels = file.statements_around(*start).labels;
  for (auto label = std::ranges::upper_bound(labels, start);
       label != labels.end() && *label < end_of(code_after(statement)); ++label) {
    if (!(*label)->is_any({"case", "default"}) ||
        (*label)->outer->after() > &launches.front()->name())
      return false;
  }
  return std::ranges::all_of(launches, [&](const Call* launch) {
    return holds(statement.parent->tokens, &launch->name()) &&
           file.source.encloses(start->branch, launch->name().branch);
  });
}

Tokens Site::code_after(const Statement& statement) const {
  const Token* start = end_of(statement.tokens);
  return {start, std::max(start, last_launch->end_of_loops(statement.tokens.data()))};
}

const Setter* Site::setter_of(CallKind kind) const {
  const auto found =
      std::ranges::find(setters, kind, [](const Setter& one) { return one.call->kind; });
  return found != setters.end() ? &*found : nullptr;
}

std::deque<Site> find_sites(const HostFile& file) {
  if (!file.source.is_balanced)
    refuse("the file's brackets balance only within each branch of an #if");
  std::deque<Site> sites = cut_into_sites(file);
  for (Site& site : sites) {
    try {
      read_site(file, site);
    } catch (const Obstacle& obstacle) {
      site.obstacle = obstacle.reason;
    }
  }
  find_kernel_names(file, sites);
  // A function's state is kept in one way only.
  for (const auto& [names, group] : group_by_kernel(sites)) {
    try {
      require_independent(file, group);
    } catch (const Obstacle& obstacle) {
      for (Site* site : group) {
        if (site->obstacle.empty()) site->obstacle = obstacle.reason;
      }
    }
  }
  return sites;
}

}  // namespace gantry::port
