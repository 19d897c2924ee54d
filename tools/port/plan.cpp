// Which calls belong together, and which cannot be rewritten without others.

#include "plan.hpp"

#include <algorithm>
#include <utility>

#include "aliases.hpp"
#include "detail/format.hpp"

namespace gantry::port {
namespace {

using detail::text;

struct Group {
  Plan plan;
  std::string root;
  std::optional<Refusal> refusal = {};
  Settings inherited = {};  ///< from its function's callers
};

std::string squeezed(std::string_view code) {
  std::string kept{code};
  std::erase_if(kept, [](char c) { return c == ' ' || c == '\t'; });
  return kept;
}

/// One of the driver's, or of the system's; or one that prints.
bool is_library_call(const Node& call) {
  const bool is_drivers = call.name.size() > 2 && call.name.starts_with("cu") &&
                          call.name[2] >= 'A' && call.name[2] <= 'Z';
  return is_drivers || call.name.ends_with("printf") || call.name == "assert" ||
         clang_Location_isInSystemHeader(
             clang_getCursorLocation(clang_getCursorReferenced(call.cursor))) != 0;
}

class Planner {
 public:
  Planner(const Syntax& syntax, const std::list<Call>& calls, const Meddlers& meddlers,
          const Goal& goal)
      : syntax_(syntax), calls_(calls), goal_(goal), aliases_(syntax), meddlers_(meddlers) {}

  Verdicts decide(const Handovers& handovers) && {
    form_groups();
    for (Group& group : groups_) borrow_shape(group, handovers);
    for (Group& group : groups_) attempt(group);
    share_across_functions();
    for (bool has_spread = true; has_spread;) has_spread = spread_refusals();

    Verdicts verdicts;
    for (const Call& call : calls_) {
      if (call.verb == Verb::launch && !call.name->in_directive && !call.obstacle.empty())
        verdicts.refused[&call] = call.obstacle;
    }
    for (Group& group : groups_) {
      for (const Call* call : group.plan.calls) {
        if (group.refusal && call->verb == Verb::launch)
          verdicts.refused[call] = group.refusal->reason;
      }
      if (!group.refusal) verdicts.plans.push_back(std::move(group.plan));
    }
    return verdicts;
  }

 private:
  [[nodiscard]] std::size_t line_of(const Call& call) const {
    return syntax_.source.line_of(call.range.begin);
  }
  [[nodiscard]] std::string family_of(const Group& group) const {
    return aliases_.family_of(group.root);
  }

  [[nodiscard]] bool may_alias(const Group& a, const Group& b) const {
    return family_of(a) == family_of(b) || !aliases_.is_looked_up(family_of(a)) ||
           !aliases_.is_looked_up(family_of(b));
  }

  void form_groups() {
    for (const Call& call : calls_) {
      if (!call.obstacle.empty()) continue;
      auto group = std::ranges::find_if(groups_, [&](const Group& one) {
        return one.plan.function == call.function && one.plan.calls.front()->handle == call.handle;
      });
      if (group == groups_.end())
        group = groups_.insert(
            group, {{.calls = {}, .function = call.function}, root_of(call.argument(0))});
      group->plan.calls.push_back(&call);
    }
  }

  /// The function's only group for the family; null if there is none, or several that may be one.
  Group* sole_group(const Node* function, const std::string& family) {
    const auto matches = [&](const Group& group) {
      return group.plan.function == function && family_of(group) == family;
    };
    return std::ranges::count_if(groups_, matches) == 1 ? &*std::ranges::find_if(groups_, matches)
                                                        : nullptr;
  }

  /// A static helper may launch with the shape that each of its callers has just set.
  void borrow_shape(Group& group, const Handovers& handovers) {
    const std::optional<Helper> helper =
        find_helper(*group.plan.function, group.plan.calls.front()->argument(0).uncast(), syntax_);
    if (!helper || sole_group(group.plan.function, family_of(group)) == nullptr) return;
    std::map<const Token*, Group*> lenders;
    bool has_shared_size = false;
    for (const auto& [name, function, argument] : helper->uses) {
      Group* lender = lenders[name] = sole_group(function, family_of(group));
      if (lender == nullptr || lender->plan.calls.front()->name->branch != name->branch ||
          lender->plan.calls.front()->handle != handle_key(*argument))
        return;
      has_shared_size = has_shared_size ||
                        std::ranges::count(lender->plan.calls, Verb::set_shared, &Call::verb) != 0;
    }
    Settings inherited;
    for (const Helper::Use& use : helper->uses) {
      const auto given = handovers.find(use.argument);
      if (given == handovers.end() || !given->second.contains(block_slot) ||
          given->second.contains(shared_slot) != has_shared_size)
        return;
      inherited.insert(given->second.upper_bound(entry_slot), given->second.lower_bound(size_slot));
    }
    group.inherited = inherited;
    for (const auto& [name, lender] : lenders) lender->plan.lent.push_back({name, has_shared_size});
    for (const Token* name : helper->declarations)
      group.plan.borrowed.push_back({name, has_shared_size});
  }

  /// A call that stays as it is may concern the same function.
  void refuse_strays(const Group& group) const {
    const Call& first = *group.plan.calls.front();
    for (const Call& stray : calls_) {
      if (stray.obstacle.empty()) continue;
      const bool is_elsewhere =
          !stray.name->in_directive && !stray.written.empty() &&
          stray.function != group.plan.function && group.plan.function != nullptr &&
          squeezed(syntax_.source.text(stray.written[0])) !=
              squeezed(syntax_.source.text(first.written[0])) &&
          (stray.handle.empty() ? first.argument(0).uncast().is_local()
                                : !may_alias(group, {{}, root_of(stray.argument(0))}));
      if (!is_elsewhere)
        throw Refusal{text("the {} on line {} cannot be rewritten with it: {}", stray.name->text,
                           line_of(stray), stray.obstacle)};
    }
    for (const Call* call : group.plan.calls) {
      if (call->name->branch != first.name->branch)
        throw Refusal{text("its calls on lines {} and {} are under different #if branches",
                           line_of(first), line_of(*call))};
    }
  }

  /// Code that cannot be seen may make legacy calls on a function that it is given.
  void refuse_escapes(const Group& group) const {
    const auto is_ours = [&](const Node* part) {
      return !part->is_call() && part->uncast().is_function_handle() &&
             part->uncast().name != "&" && !handle_key(*part).empty() &&
             aliases_.family_of(root_of(*part)) == family_of(group) &&
             part->uncast().pointee_type().size == 0;
    };
    for (const Node* function : syntax_.functions) {
      function->each([&](const Node& node) {
        if (!node.is_call() || is_library_call(node) ||
            syntax_.any_definition_of(node) != nullptr ||
            std::ranges::none_of(node.children, is_ours))
          return;
        throw Refusal{text("its CUfunction is passed to {} on line {}, which may make legacy calls",
                           node.name, syntax_.source.line_of(node.range.begin))};
      });
    }
  }

  /// The compiler drops statements that it cannot parse, and the other branches of an #if.
  void refuse_unseen_writes(const Group& group) const {
    const Plan& plan = group.plan;
    if (plan.function == nullptr) return;
    std::set<std::size_t> seen;
    plan.function->each([&](const Node& node) { seen.insert(node.spelled); });
    const Token* first =
        plan.borrowed.empty()
            ? plan.calls.front()->name
            : syntax_.source.token_from(plan.function->children.back()->range.begin);
    const Token* last = plan.calls.back()->name;
    for (const Loan& loan : plan.lent) last = std::max(last, loan.name);
    for (const Token* token = first; token < last; ++token) {
      const auto is_named = [&](const Node& part) { return part.name == token->text; };
      const bool may_write = token[-1].text == "&" || token[1].text == "=" ||
                             token[1].text == "++" || token[-1].text == "++" ||
                             token[1].text == "+=" || token[1].text == "[";
      if (token->is_dead || token->in_directive || seen.contains(token->range.begin)) continue;
      if (token[1].text == "(" &&
          std::ranges::count(meddlers_.of_any, token->text, &Node::name) != 0)
        throw Refusal{text("{} may set legacy state on line {}, which the compiler cannot see",
                           token->text, syntax_.source.line_of(token->range.begin))};
      if (may_write && plan.calls.front()->argument(0).any(is_named))
        throw Refusal{text("{} may change on line {}, which the compiler cannot see", token->text,
                           syntax_.source.line_of(token->range.begin))};
    }
  }

  /// The file's variables are declared before the first function that uses them.
  void require_types(const Plan& plan) const {
    if (plan.function != nullptr) return;
    const Node* top = plan.calls.front()->function;
    while (top->parent != nullptr) top = top->parent;
    for (const Member& member : plan.members) {
      if (member.type.declared_at > top->range.begin)
        throw Refusal{text("the type {} is declared after line {}, where its variables must be",
                           member.type.spelling, syntax_.source.line_of(top->range.begin))};
    }
  }

  /// The shared size is the one setting that a launch may go without, so any call anywhere counts.
  void require_shared_size(const Group& group, const Settings& settings) const {
    for (const Group& other : groups_) {
      const auto setter = std::ranges::find(other.plan.calls, Verb::set_shared, &Call::verb);
      if (settings.contains(shared_slot) || setter == other.plan.calls.end() ||
          !may_alias(group, other))
        continue;
      throw Refusal{
          text("the cuFuncSetSharedSize on line {} may or may not hold for it", line_of(**setter)),
          true};
    }
  }

  /// Where the variables are the file's, they last as the driver's state did, so any call may reach
  /// a launch.
  static Settings all_settings(const Plan& plan) {
    Settings settings;
    for (const Call* call : plan.calls) {
      if (call->sets_parameter()) settings[call->offset.value()].insert(call);
      if (call->verb == Verb::set_size) settings[size_slot].insert(call);
      if (call->verb == Verb::set_block) settings[block_slot].insert(call);
      if (call->verb == Verb::set_shared) settings[shared_slot].insert(call);
    }
    return settings;
  }

  void attempt(Group& group) const try {
    Plan& plan = group.plan;
    refuse_strays(group);
    const bool only_lends =
        !plan.lent.empty() && std::ranges::all_of(plan.calls, &Call::sets_shape);
    if (std::ranges::count(plan.calls, Verb::launch, &Call::verb) == 0 && !only_lends) {
      throw Refusal{text("the {} on line {} sets state for a launch somewhere else",
                         plan.calls[0]->name->text, line_of(*plan.calls[0])),
                    true};
    }
    if (plan.function != nullptr &&
        syntax_.source.token_from(plan.function->children.back()->range.begin)->text != "{")
      throw Refusal{"a macro makes its function"};
    refuse_escapes(group);
    refuse_unseen_writes(group);
    assign_members(plan, syntax_);
    require_types(plan);
    for (const Call* call : plan.calls) {
      if (call->verb != Verb::launch) continue;
      if (!call->reached) throw Refusal{"no path reaches it"};
      Settings settings = plan.function != nullptr ? *call->reached : all_settings(plan);
      if (settings.erase(entry_slot) != 0)
        settings.insert(group.inherited.begin(), group.inherited.end());
      require_shared_size(group, settings);
      plan.launches.push_back(
          lay_out(plan, *call, settings,
                  call->kernels.empty() ? aliases_.kernels_of(family_of(group)) : call->kernels,
                  goal_, syntax_.source));
    }
  } catch (const Refusal& refusal) {
    group.refusal = refusal;
  }

  /// One global handle that is looked up in one place can have its state in the file's own
  /// variables.
  void share_across_functions() {
    for (Group& first : groups_) {
      if (first.plan.calls.empty() || first.plan.function == nullptr) continue;
      const Node& handle = first.plan.calls.front()->argument(0).uncast();
      const auto is_kin = [&](const Group& other) {
        return !other.plan.calls.empty() && family_of(other) == family_of(first);
      };
      const bool is_alone = handle.is(CXCursor_DeclRefExpr) && !handle.is_local() &&
                            aliases_.writes_to(first.root) == 1 &&
                            aliases_.is_looked_up(family_of(first)) &&
                            std::ranges::all_of(groups_, [&](const Group& other) {
                              return !is_kin(other) || other.root == first.root;
                            });
      const auto needs_it = [&](const Group& other) {
        return is_kin(other) && other.refusal && other.refusal->is_entangled;
      };
      if (!is_alone || std::ranges::none_of(groups_, needs_it)) continue;

      Group whole{{}, first.root};
      for (Group& other : groups_) {
        if (other.root == whole.root)
          std::ranges::move(std::exchange(other.plan.calls, {}),
                            std::back_inserter(whole.plan.calls));
      }
      first = std::move(whole);
      attempt(first);
    }
    groups_.remove_if([](const Group& group) { return group.plan.calls.empty(); });
  }

  /// Launches of one function go together, since `cuLaunchKernel` spoils the legacy state.
  bool spread_refusals() {
    for (Group& group : groups_) {
      for (const Group& other : groups_) {
        if (group.refusal || &group == &other) continue;
        const bool is_kin = family_of(group) == family_of(other);
        const std::size_t line = line_of(*other.plan.calls.front());
        if (other.refusal && (is_kin || (other.refusal->is_entangled && may_alias(group, other)))) {
          group.refusal = {
              text("the calls from line {} on may be for the same function, and stay: {}", line,
                   other.refusal->reason)};
        } else if (is_kin && are_interleaved(group.plan, other.plan)) {
          group.refusal = {
              text("the calls from line {} on may be for the same function by another name", line)};
        }
        if (group.refusal) return true;
      }
    }
    return false;
  }

  static bool are_interleaved(const Plan& a, const Plan& b) {
    if (a.function != b.function) return false;
    const Call& ours = *a.calls.back();
    const Call& theirs = *b.calls.back();
    const bool are_other_kernels =
        !ours.kernels.empty() && !theirs.kernels.empty() && ours.kernels != theirs.kernels;
    const auto is_in_loop = [](const Call& call) {
      const Node* node = call.nodes.front();
      while (node != nullptr &&
             (node->range.begin == call.nodes.front()->range.begin ||
              (node->kind != CXCursor_ForStmt && node->kind != CXCursor_WhileStmt &&
               node->kind != CXCursor_DoStmt)))
        node = node->parent;
      return node != nullptr;
    };
    const bool overlap = a.calls.front()->range.begin < theirs.range.begin &&
                         b.calls.front()->range.begin < ours.range.begin;
    return !are_other_kernels && (overlap || (is_in_loop(ours) && is_in_loop(theirs)));
  }

  const Syntax& syntax_;
  const std::list<Call>& calls_;
  const Goal& goal_;
  Aliases aliases_;
  const Meddlers& meddlers_;
  std::list<Group> groups_;
};

}  // namespace

Verdicts make_plans(const Syntax& syntax, const std::list<Call>& calls, const Meddlers& meddlers,
                    const Handovers& handovers, const Goal& goal) {
  return Planner{syntax, calls, meddlers, goal}.decide(handovers);
}

}  // namespace gantry::port
