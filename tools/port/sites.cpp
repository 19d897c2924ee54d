#include "sites.hpp"

#include <algorithm>
#include <utility>

#include "coverage.hpp"
#include "detail/format.hpp"
#include "effects.hpp"
#include "lookups.hpp"

namespace gantry::port {
namespace {

using detail::str_format;
using Calls = std::vector<const Call*>;

/// The end of the outermost loop that has `inner` and not `outside`, or else of `inner`.
const Token* end_of_loops(const Statement& inner, const Token* outside) {
  const Token* end = end_of(inner.tokens);
  for (const Statement* at = &inner; !holds(at->tokens, outside); at = at->parent) {
    if (at->kind == Statement::Kind::loop) end = end_of(at->tokens);
  }
  return end;
}

/// A site ends at a launch if the calls that follow it, up to the next, have a shape and a size.
std::vector<Calls> cut_into_sites(const HostFile& file, const Calls& calls) {
  std::vector<Calls> sites;
  for (auto next = calls.begin(); next != calls.end();) {
    const auto launch = std::ranges::find(next, calls.end(), CallKind::launch, &Call::kind);
    const Calls run{next, launch == calls.end() ? launch : launch + 1};
    next += std::ssize(run);
    const auto has = [&](CallKind kind) { return std::ranges::count(run, kind, &Call::kind) != 0; };
    const bool starts_afresh =
        has(CallKind::set_shape) && has(CallKind::set_size) && has(CallKind::launch);
    if (sites.empty() ||
        (starts_afresh &&
         &run[0]->name() >= end_of_loops(file.statement_of(sites.back().back()->name()),
                                         &sites.back()[0]->name())))
      sites.emplace_back();
    sites.back().insert(sites.back().end(), run.begin(), run.end());
  }
  return sites;
}

Setter as_setter(const HostFile& file, const Call& call) {
  const std::optional<CheckedCall> checked = as_checked_call(file, call.tokens);
  if (!checked) {
    const Token& first = file.statement_of(call.name()).tokens.front();
    const bool is_unseen = first.is_word() && file.unit.undeclared.contains(first.text);
    throw Obstacle{
        is_unseen ? str_format("{} is not declared with these flags, so it may do more than check",
                               file.place_of(first))
                  : str_format("the statement with {} may do more than check its result",
                               file.place_of(call.name()))};
  }
  for (const Statement* check : {checked->statement, checked->later_check}) {
    if (check == nullptr || check->kind != Statement::Kind::choice) continue;
    const Tokens handler = check->children.at(0)->tokens;
    // The driver refuses a block that is too large, and a program may go on with another.
    const bool recovers = !call.sets_parameter() && mentions(handler, {"=", "/=", ">>=", "-="}) &&
                          !mentions(handler, {"return", "goto", "throw", "exit", "abort"});
    if (recovers || std::ranges::any_of(handler, is_legacy_call))
      throw Obstacle{str_format("the program recovers if {} fails", file.place_of(call.name()))};
  }
  const auto is_pure_argument = [&](Tokens argument) { return is_pure(file, argument); };
  if (!is_pure_argument(call.arguments[0]) ||
      (call.sets_parameter() && !is_pure_argument(call.arguments[1])))
    throw Obstacle{
        str_format("an argument of {} may have a side effect", file.place_of(call.name()))};
  return {&call, *checked};
}

bool is_common(const HostFile& file, const Site& site, const Setter& setter) {
  const Statement* scope = setter.statement().parent;
  while (scope->kind == Statement::Kind::block && !scope->contains(*site.last_launch))
    scope = scope->parent;
  const Token* name = &setter.call->name();
  if (scope->kind != Statement::Kind::block || name > &site.launches.front()->name()) return false;
  const std::vector<const Token*>& labels = file.statements_around(*name).labels;
  const auto label = std::ranges::lower_bound(labels, name);
  if (label != labels.end() && *label < end_of(site.extent)) return false;
  return std::ranges::all_of(site.launches, [&](const Call* launch) {
    return file.source.encloses(name->branch, launch->name().branch);
  });
}

void require_plain_extent(const HostFile& file, const Site& site) {
  for (const Token& token : site.extent) {
    if (token.is_word() && file.legacy_callers.contains(token.text) &&
        ((&token)[1].is("(") || file.definitions.has_macro(token.text)))
      throw Obstacle{str_format("{} makes legacy calls too", file.place_of(token))};
    if (token.branch != token.partner->branch)
      throw Obstacle{str_format("an #if divides the brackets around line {}",
                                file.source.line_of(token.range.begin))};
  }
  const Range range{token_before(site.extent)->range.end, site.extent.back().range.end};
  for (const Directive& directive : file.source.directives_in(range)) {
    if (mentions(directive.tokens, {"omp"}) && !mentions(directive.tokens, {"barrier"}))
      throw Obstacle{str_format("{} may put the calls in different threads",
                                file.place_of(directive.tokens[2]))};
  }
  const Call& launch = *site.launches.front();
  const Call& first = site.setters.empty() ? launch : *site.setters.front().call;
  if (may_change(file, launch.handle(), {&first.name(), end_of(site.extent)}, site.handlers))
    throw Obstacle{str_format("{} may change before {}", file.source.text(launch.handle()),
                              file.place_of(launch.name()))};
}

/// In the innermost block that has both tokens, the statement that has the first.
const Statement& first_in_common_block(const HostFile& file, const Token& first,
                                       const Token& last) {
  const Statement* statement = &file.statement_of(first);
  while (!statement->is_in_block() || !holds(statement->parent->tokens, &last))
    statement = statement->parent;
  return *statement;
}

void require_plain_call(const HostFile& file, const Call& call) {
  if (!call.has_all_arguments || !file.source.directives_in(range_of(call.tokens)).empty())
    throw Obstacle{
        str_format("the preprocessor decides the arguments of {}", file.place_of(call.name()))};
  const Token* brace = call.name().outer;
  while (brace != nullptr && !brace->is("{")) brace = brace->outer;
  if (holds(file.statement_of(call.name()).tokens, brace))
    throw Obstacle{str_format("{} is in a lambda or a local class", file.place_of(call.name()))};
}

Site make_site(const HostFile& file, const Calls& calls) {
  const Token& first = calls.front()->name();
  if (std::ranges::count(calls, CallKind::launch, &Call::kind) == 0)
    throw Obstacle{str_format("{} is for a launch elsewhere", file.place_of(first))};
  Site site{.calls = calls};
  for (const Call* call : calls) {
    require_plain_call(file, *call);
    if (call->kind == CallKind::launch) {
      site.launches.push_back(call);
    } else {
      const CheckedCall& checked = site.setters.emplace_back(as_setter(file, *call)).checked;
      for (const Statement* check : {checked.statement, checked.later_check}) {
        if (check != nullptr && check->kind == Statement::Kind::choice)
          site.handlers.push_back(check->children.at(0)->tokens);
      }
    }
  }
  site.last_launch = &file.statement_of(site.launches.back()->name());
  const Statement& start = first_in_common_block(file, first, calls.back()->name());
  site.block = start.parent;
  site.extent = {start.tokens.data(), end_of_loops(*site.last_launch, &first)};
  site.around_launches =
      &first_in_common_block(file, site.launches.front()->name(), site.launches.back()->name());
  for (const Call* launch : site.launches) {
    if (!file.source.encloses(site.around_launches->tokens[0].branch, launch->name().branch))
      throw Obstacle{
          str_format("{} is in another branch of an #if", file.place_of(launch->name()))};
  }
  if (!holds(site.extent, &calls.back()->name()))
    throw Obstacle{str_format("{} is for a later launch", file.place_of(calls.back()->name()))};
  require_plain_extent(file, site);
  for (Setter& setter : site.setters) setter.is_common = is_common(file, site, setter);
  return site;
}

bool has_common(const Site& site, CallKind kind) {
  return std::ranges::any_of(site.setters, [&](const Setter& setter) {
    return setter.is_common && setter.call->kind == kind;
  });
}

bool has_any(const Site& site, CallKind kind) {
  return std::ranges::any_of(site.setters,
                             [&](const Setter& setter) { return setter.call->kind == kind; });
}

/// Counts sites by the kernels that they may launch.
class SitesByKernel {
 public:
  void add(const Site& site) {
    ++all_;
    if (site.kernel_names.empty()) ++unnamed_;
    for (const std::string& name : site.kernel_names) ++named_[name];
  }

  /// At least how many of them may launch what this one does, if any may.
  [[nodiscard]] std::size_t like(const Site& site) const {
    if (site.kernel_names.empty()) return all_;
    std::size_t most = 0;
    for (const std::string& name : site.kernel_names) {
      if (const auto found = named_.find(name); found != named_.end())
        most = std::max(most, found->second);
    }
    return unnamed_ + most;
  }

 private:
  std::size_t all_ = 0;
  std::size_t unnamed_ = 0;
  std::map<std::string, std::size_t> named_;
};

/// Calls that are a site unless there is an obstacle. With one, only they and the names are known.
struct Candidate {
  Site site;
  std::string obstacle = {};
};

Candidate make_candidate(const HostFile& file, const Calls& calls, Lookups& lookups) {
  Candidate candidate{{.calls = calls}};
  try {
    candidate.site = make_site(file, calls);
    const Statement& start =
        first_in_common_block(file, calls.front()->name(), calls.back()->name());
    candidate.site.kernel_names = lookups.names_for(calls.front()->handle(), &start);
  } catch (const Obstacle& obstacle) {
    candidate.obstacle = obstacle.reason;
    candidate.site.kernel_names = lookups.names_for(calls.front()->handle(), nullptr);
  }
  return candidate;
}

/// Two handles may be one function, so sites may overlap only if their kernels have other names.
void reject_overlapping(const HostFile& file, std::vector<Candidate>& candidates) {
  for (auto one = candidates.begin(); one != candidates.end(); ++one) {
    SitesByKernel first;
    first.add(one->site);
    for (auto other = one + 1; other != candidates.end() && one->obstacle.empty() &&
                               holds(one->site.extent, &other->site.calls.front()->name());
         ++other) {
      if (first.like(other->site) != 0)
        one->obstacle = str_format("{} may be for the same function",
                                   file.place_of(other->site.calls.front()->name()));
    }
  }
}

/// What a site may take from an earlier call; empty if it sets everything.
std::string_view inherited_state(const HostFile& file, const Site& site, bool is_alone,
                                 bool may_inherit_shared_memory) {
  const bool has_parameters = std::ranges::any_of(
      site.setters, [](const Setter& setter) { return setter.call->sets_parameter(); });
  if (!has_common(site, CallKind::set_shape)) return "block shape";
  if (!has_common(site, CallKind::set_shared) &&
      (may_inherit_shared_memory || has_any(site, CallKind::set_shared)))
    return "shared memory";
  if (!has_common(site, CallKind::set_size) &&
      (!is_alone || has_parameters || has_any(site, CallKind::set_size)))
    return "size";
  const Coverage coverage = coverage_of(file, site);
  return coverage == Coverage::whole || (coverage == Coverage::same_each_time && is_alone)
             ? ""
             : "parameters";
}

void reject_dependent(const HostFile& file, std::vector<Candidate>& candidates) {
  SitesByKernel all;
  SitesByKernel with_shared_memory;
  const auto sets_shared = [&](const Call* call) {
    return call->kind == CallKind::set_shared && file.source.text(call->arguments.back()) != "0";
  };
  for (const Candidate& one : candidates) {
    all.add(one.site);
    if (std::ranges::any_of(one.site.calls, sets_shared)) with_shared_memory.add(one.site);
  }
  for (auto& [site, obstacle] : candidates) {
    if (!obstacle.empty()) continue;
    const std::string_view state =
        inherited_state(file, site, all.like(site) == 1, with_shared_memory.like(site) != 0);
    if (!state.empty())
      obstacle = str_format("{} may take its {} from an earlier call",
                            file.place_of(site.launches.front()->name()), state);
  }
}

/// A function's state is kept in one way only.
void reject_aliases(std::vector<Candidate>& candidates) {
  SitesByKernel rejected;
  std::string first_obstacle;
  for (const Candidate& one : candidates) {
    if (!one.obstacle.empty()) rejected.add(one.site);
    if (first_obstacle.empty()) first_obstacle = one.obstacle;
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (auto& [site, obstacle] : candidates) {
      if (!obstacle.empty() || rejected.like(site) == 0) continue;
      obstacle = "it may be of the same function as a launch where " + first_obstacle;
      rejected.add(site);
      has_grown = true;
    }
  }
}

}  // namespace

Tokens Site::code_after(const Statement& statement) const {
  const Token* start = end_of(statement.tokens);
  return {start, std::max(start, end_of_loops(*last_launch, statement.tokens.data()))};
}

Sites find_sites(const HostFile& file) {
  if (!file.source.is_balanced)
    throw Obstacle{"the file's brackets balance only within each branch of an #if"};
  std::map<std::pair<const Token*, std::string>, Calls> by_handle;
  for (const Call& call : file.calls) {
    std::string handle;
    for (const Token& token : call.handle()) handle += token.text;
    by_handle[{file.statements_around(call.name()).root().tokens.data(), handle}].push_back(&call);
  }
  Lookups lookups{file};
  std::vector<Candidate> candidates;
  for (const auto& [handle, calls] : by_handle) {
    for (const Calls& part : cut_into_sites(file, calls))
      candidates.push_back(make_candidate(file, part, lookups));
  }
  std::ranges::sort(candidates, {}, [](const Candidate& one) { return one.site.calls.front(); });
  reject_overlapping(file, candidates);
  reject_dependent(file, candidates);
  reject_aliases(candidates);

  Sites sites;
  for (Candidate& one : candidates) {
    if (one.obstacle.empty()) {
      sites.whole.push_back(std::move(one.site));
    } else {
      sites.scattered.push_back({one.site.calls, one.obstacle});
    }
  }
  return sites;
}

std::optional<Range> bytes_of(const HostFile& file, const Call& setter) {
  const auto offset = file.constants.of_argument(setter.arguments[1]);
  const auto size =
      setter.kind == CallKind::set_bytes ? file.constants.of_argument(setter.arguments[3]) : 4;
  if (offset.value_or(-1) < 0 || size.value_or(0) <= 0 || !offset || !size) return std::nullopt;
  return Range{static_cast<std::size_t>(*offset),
               static_cast<std::size_t>(*offset) + static_cast<std::size_t>(*size)};
}

}  // namespace gantry::port
