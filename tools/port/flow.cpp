#include "flow.hpp"

#include <algorithm>
#include <utility>

#include "integers.hpp"

namespace gantry::port {
namespace {

using Number = std::optional<std::int64_t>;
using Integers = std::map<std::string, std::int64_t>;

/// What holds on every path to a point.
struct State {
  friend bool operator==(const State&, const State&) = default;

  bool is_reached = true;
  Integers integers = {};
  std::map<std::string, Settings> settings = {};
  std::map<std::string, std::string> kernels = {};
};

template <class Map>
void keep_common(Map& ours, const Map& theirs) {
  std::erase_if(ours, [&](const auto& item) {
    return !theirs.contains(item.first) || theirs.at(item.first) != item.second;
  });
}

void merge(Settings& ours, const Settings& theirs) {
  std::erase_if(ours, [&](const auto& item) { return !theirs.contains(item.first); });
  for (auto& [offset, calls] : ours)
    calls.insert(theirs.at(offset).begin(), theirs.at(offset).end());
}

void merge(State& ours, const State& theirs) {
  if (!ours.is_reached) ours = theirs;
  if (!theirs.is_reached) return;
  keep_common(ours.integers, theirs.integers);
  keep_common(ours.kernels, theirs.kernels);
  std::erase_if(ours.settings,
                [&](const auto& item) { return !theirs.settings.contains(item.first); });
  for (auto& [handle, settings] : ours.settings) merge(settings, theirs.settings.at(handle));
}

Number apply(std::string_view op, Number left, Number right) {
  // Small operands give the same result in every integer type that holds it.
  constexpr std::int64_t small = 1 << 20;
  if (!left || !right || std::abs(*left) > small) return std::nullopt;
  if (op == "&") return *left & *right;
  if (std::abs(*right) > small) return std::nullopt;
  if (op == "+") return *left + *right;
  if (op == "-") return *left - *right;
  if (op == "*") return *left * *right;
  if (op == "|") return *left | *right;
  if (*left < 0 || *right <= 0) return std::nullopt;
  if (op == "/") return *left / *right;
  if (op == "%") return *left % *right;
  if (op == "<<" && *right < 12) return *left << *right;
  return op == ">>" && *right < 32 ? Number{*left >> *right} : std::nullopt;
}

bool is_in_setter(const Node& node) {
  const Node* outer = node.parent;
  while (outer != nullptr && !outer->is_call()) outer = outer->parent;
  return outer != nullptr && outer->name == "cuParamSetv";
}

class Flow {
 public:
  Flow(const Node& function, const Syntax& syntax, std::list<Call>& calls, const Meddlers& meddlers,
       Handovers& handovers)
      : syntax_(syntax),
        meddlers_(meddlers),
        handovers_(handovers),
        loops_(function, syntax.source),
        tracked_(plain_integers(function, syntax, calls, loops_)) {
    for (Call& call : calls) {
      for (const Node* node : call.nodes) calls_[node] = &call;
    }
    for (std::map<std::string, State> before{{"", {}}};
         std::exchange(before, labels_) != labels_;) {
      now_ = {};
      for (const Node* part : function.children) {
        if (part->is(CXCursor_ParmDecl)) now_.settings["<" + part->entity + ">"][entry_slot];
      }
      run(*function.children.back());
    }
  }

 private:
  /// Of a call to a function that only returns some arithmetic on its parameters.
  Number result_of(const Node& call) const {
    const Node* callee = syntax_.any_definition_of(call);
    if (callee == nullptr || has_effects(*callee) || !callee->is(CXCursor_FunctionDecl))
      return std::nullopt;
    const std::vector<const Node*>& body = callee->children.back()->children;
    if (body.size() != 1 || !body[0]->is(CXCursor_ReturnStmt) || body[0]->children.empty() ||
        callee->children.size() != call.children.size() || call.type().size < 4)
      return std::nullopt;
    Integers parameters;
    for (std::size_t i = 1; i < call.children.size(); ++i) {
      const Node& parameter = *callee->children[i - 1];
      const Number value = value_of(*call.children[i]);
      if (!value || parameter.type().kind != ValueType::Kind::integer || parameter.type().size < 4)
        return std::nullopt;
      parameters[parameter.entity] = *value;
    }
    return value_of(*body[0]->children[0], parameters);
  }

  Number value_of(const Node& expression) const { return value_of(expression, now_.integers); }

  Number value_of(const Node& expression, const Integers& integers) const {
    if (const Number fixed = expression.constant()) return fixed;
    const Node& node = expression.uncast();
    if (&node != &expression.bare() && expression.bare().type().size < 4) return std::nullopt;
    if (node.is(CXCursor_DeclRefExpr))
      return integers.contains(node.entity) ? Number{integers.at(node.entity)} : std::nullopt;
    if (node.is(CXCursor_CallExpr)) return result_of(node);
    if (node.is(CXCursor_BinaryOperator))
      return apply(node.name, value_of(*node.children[0], integers),
                   value_of(*node.children[1], integers));
    if (!node.is(CXCursor_UnaryOperator) || (node.name != "-" && node.name != "~"))
      return std::nullopt;
    return apply("-", node.name == "-" ? 0 : -1, value_of(*node.children[0], integers));
  }

  /// A handle that is spelled with it may be another function's now.
  void forget_handles_with(const std::string& entity) {
    const auto has_it = [&](const auto& item) {
      return entity.empty() || item.first.find("<" + entity + ">") != std::string::npos;
    };
    std::erase_if(now_.settings, has_it);
    std::erase_if(now_.kernels, has_it);
  }

  void assign(const std::string& entity, Number value) {
    if (entity.empty()) return;
    forget_handles_with(entity);
    now_.integers.erase(entity);
    if (value && *value >= 0 && tracked_.contains(entity)) now_.integers[entity] = *value;
  }

  void run_write(const Node& node, const Node& target) {
    const Number right = node.children.size() == 2 ? value_of(*node.children[1]) : 1;
    const Number value = node.name == "=" ? right
                                          : apply(node.name.substr(0, node.name.size() - 1),
                                                  value_of(target), right);
    run_children(node);
    assign(root_of(target), loops_.hold(target.entity, target.spelled) ? std::nullopt : value);
    // A pointer or a reference may lead to any handle.
    if (target.is_function_handle() && (target.is(CXCursor_UnaryOperator) || target.is_reference()))
      forget_handles_with("");
  }

  void run_legacy(Call& call) {
    if (!now_.is_reached || !call.obstacle.empty()) return;
    Settings& settings = now_.settings[call.handle];
    if (call.sets_parameter()) {
      const Number offset = value_of(call.argument(1));
      const Number size = call.verb == Verb::set_bytes ? value_of(call.argument(3)) : 4;
      call.offset.meet(offset);
      call.size.meet(size);
      if (!call.offset.is_known() || !call.size.is_known()) return settings.clear();
      std::erase_if(settings, [&](const auto& item) {
        return item.first >= 0 && item.first < call.offset.value() + call.size.value() &&
               std::ranges::any_of(
                   item.second,
                   [&](const Call* old) {
                     return call.offset.value() < item.first + old->size.value();
                   });
      });
      settings[call.offset.value()] = {&call};
    } else if (call.verb == Verb::launch) {
      const std::set<std::string> looked_up = now_.kernels.contains(call.handle)
                                                  ? std::set{now_.kernels[call.handle]}
                                                  : std::set<std::string>{};
      call.kernels =
          !call.reached || call.kernels == looked_up ? looked_up : std::set<std::string>{};
      call.reached ? merge(*call.reached, settings) : void(call.reached = settings);
    } else if (call.verb != Verb::set_texture) {
      if (call.verb == Verb::set_size) call.size.meet(value_of(call.argument(1)));
      settings[call.verb == Verb::set_size    ? size_slot
               : call.verb == Verb::set_block ? block_slot
                                              : shared_slot] = {&call};
    }
  }

  void hand_over(const Node& call, const Node& callee) {
    // Only what keeps the shape from its start to its end has the caller's at each launch.
    if (meddlers_.of_shapes.contains(&callee)) return forget_handles_with("");
    for (const Node* argument : call.children) {
      const auto found = now_.settings.find(handle_key(*argument));
      const Settings settings = found != now_.settings.end() ? found->second : Settings{};
      if (now_.is_reached)
        merge(handovers_.try_emplace(argument, settings).first->second, settings);
    }
    for (auto& [handle, settings] : now_.settings)
      std::erase_if(settings, [](const auto& item) { return item.first >= size_slot; });
  }

  void run_call(const Node& node) {
    const std::vector<const Node*>& parts = node.children;
    if (is_undeclared_alignment(node)) {
      const Node& offset = parts[parts.size() - 2]->bare();
      const Number align = value_of(*parts.back());
      return assign(
          offset.entity,
          apply("*", apply("/", apply("-", apply("+", value_of(offset), align), 1), align), align));
    }
    run_children(node);
    if (const auto found = calls_.find(&node); found != calls_.end())
      return run_legacy(*found->second);
    const Node* callee = syntax_.definition_of(node);
    if (meddlers_.of_any.contains(callee)) hand_over(node, *callee);
    // In a call that did not compile, every name looks as if it were bound to a reference.
    const bool copies_handles =
        callee != nullptr && std::ranges::none_of(callee->children, &Node::is_reference);
    for (const Node* part : parts) {
      if (copies_handles && part->is_function_handle()) continue;
      if (part->is(CXCursor_DeclRefExpr) || part->is(CXCursor_MemberRefExpr))
        assign(root_of(*part), std::nullopt);  // bound to a reference
    }
    if (node.name == "cuLaunchKernel") now_.settings.clear();
    if (node.name != "cuModuleGetFunction" || parts.size() < 3) return;
    const Node& address = parts[parts.size() - 3]->uncast();
    if (address.name != "&") forget_handles_with("");
    assign(root_of(address), std::nullopt);
    if (const auto name = parts.back()->string(); name && address.name == "&")
      now_.kernels[handle_key(*address.children[0])] = *name;
  }

  void run_children(const Node& node) {
    for (const Node* child : node.children) run(*child);
  }

  /// What a test of setters comes to, since they succeed.
  std::optional<bool> truth_of(const Node& test) const {
    const Node& node = test.bare();
    if (const auto call = calls_.find(&node); call != calls_.end())
      return call->second->verb != Verb::launch ? std::optional{false} : std::nullopt;
    if (node.is(CXCursor_UnaryOperator) && node.name == "!") {
      const auto inner = truth_of(*node.children[0]);
      return inner ? std::optional{!*inner} : std::nullopt;
    }
    if (!node.is(CXCursor_BinaryOperator))
      return node.constant() == 0 ? std::optional{false} : std::nullopt;
    const auto left = truth_of(*node.children[0]);
    const auto right = truth_of(*node.children[1]);
    if (node.name == "=")
      return node.children[0]->type().kind == ValueType::Kind::integer ? right : std::nullopt;
    if (node.name == "&&" || node.name == "||") return left == right ? left : std::nullopt;
    const bool compares_zeros =
        (node.name == "==" || node.name == "!=") && left == false && right == false;
    return compares_zeros ? std::optional{node.name == "=="} : std::nullopt;
  }

  /// The first part always runs, and then at most one of the others.
  void run_choice(const Node& node, bool one_always_runs) {
    run(*node.children.front());
    const State before = now_;
    State after = one_always_runs ? State{false} : before;
    for (std::size_t i = 1; i < node.children.size(); ++i) {
      now_ = before;
      run(*node.children[i]);
      merge(after, now_);
    }
    now_ = after;
  }

  void run_loop(const Node& loop) {
    const bool tests_last = loop.is(CXCursor_DoStmt);
    const State outer_breaks = std::exchange(breaks_, {false});
    const State outer_continues = std::exchange(continues_, {false});
    State leaving{false};
    for (State head{false}, next = now_; head != next; merge(next, now_)) {
      now_ = head = next;
      for (const Node* part : loop.children) {
        const bool is_body = part == (tests_last ? loop.children.front() : loop.children.back());
        if (is_body && !tests_last) merge(leaving, now_);
        run(*part);
        if (is_body) merge(now_, continues_);
      }
      if (tests_last) merge(leaving, now_);
      if (tests_last && loop.children.back()->constant() == 0) break;
    }
    merge(leaving, breaks_);
    now_ = leaving;
    breaks_ = outer_breaks;
    continues_ = outer_continues;
  }

  void run_switch(const Node& node) {
    for (std::size_t i = 0; i + 1 < node.children.size(); ++i) run(*node.children[i]);
    const bool has_default =
        std::ranges::count(node.children.back()->children, CXCursor_DefaultStmt, &Node::kind) != 0;
    const State outer_breaks = std::exchange(breaks_, has_default ? State{false} : now_);
    const State outer_entry = std::exchange(switch_entry_, now_);
    run(*node.children.back());
    merge(now_, std::exchange(breaks_, outer_breaks));
    switch_entry_ = outer_entry;
  }

  void jump_to(State& target) {
    merge(target, now_);
    now_ = {false};
  }

  State& label(const std::string& name) {
    return labels_.try_emplace(name, State{false}).first->second;
  }

  void run_statement(const Node& node) {
    State nowhere;
    switch (node.kind) {
      case CXCursor_IfStmt:
        // With a declaration in its condition, its parts cannot be told apart, so each may not run.
        return run_choice(
            node, node.children.size() == 3 &&
                      syntax_.source.token_from(node.children[2]->range.begin)[-1].text == "else");
      case CXCursor_ForStmt:
      case CXCursor_CXXForRangeStmt:
      case CXCursor_WhileStmt:
      case CXCursor_DoStmt: return run_loop(node);
      case CXCursor_SwitchStmt: return run_switch(node);
      case CXCursor_BreakStmt: return jump_to(breaks_);
      case CXCursor_ContinueStmt: return jump_to(continues_);
      case CXCursor_GotoStmt: return jump_to(label(node.children.front()->name));
      case CXCursor_ReturnStmt: return run_children(node), jump_to(nowhere);
      case CXCursor_CaseStmt:
      case CXCursor_DefaultStmt: merge(now_, switch_entry_); break;
      case CXCursor_LabelStmt: merge(now_, label(node.name)); break;
      case CXCursor_CXXCatchStmt: now_ = {}; break;
      default: break;
    }
    run_children(node);
  }

  void run(const Node& node) {
    if (node.is(CXCursor_UnaryExpr) || node.is(CXCursor_LambdaExpr))
      return;  // sizeof, and code for later
    if (clang_isStatement(node.kind) != 0) return run_statement(node);
    if (node.is_call()) return run_call(node);
    if (const Node* target = node.written()) return run_write(node, *target);
    if (node.is(CXCursor_ConditionalOperator)) return run_choice(node, true);
    if (node.is(CXCursor_BinaryOperator) && (node.name == "&&" || node.name == "||"))
      return run_choice(node, truth_of(*node.children[0]) == (node.name == "&&"));
    const Number first_value = node.is(CXCursor_VarDecl) && !node.children.empty()
                                   ? value_of(*node.children.back())
                                   : std::nullopt;
    run_children(node);
    if (node.is(CXCursor_VarDecl)) assign(node.entity, first_value);
    if (node.is(CXCursor_UnaryOperator) && node.name == "&" && !is_in_setter(node))
      assign(root_of(node), std::nullopt);
  }

  const Syntax& syntax_;
  const Meddlers& meddlers_;
  Handovers& handovers_;
  CountedLoops loops_;
  std::set<std::string> tracked_;
  std::map<const Node*, Call*> calls_;
  State now_;
  State breaks_{false};
  State continues_{false};
  State switch_entry_{false};
  std::map<std::string, State> labels_;
};

}  // namespace

Handovers trace_flow(const Syntax& syntax, std::list<Call>& calls, const Meddlers& meddlers) {
  Handovers handovers;
  for (const Node* function : syntax.functions) {
    if (std::ranges::count(calls, function, &Call::function) == 0) continue;
    const bool is_wild = function->any([](const Node& node) {
      return node.is(CXCursor_IndirectGotoStmt) ||
             (node.is_call() && node.name.ends_with("setjmp"));
    });
    for (Call& call : calls) {
      if (is_wild && call.function == function)
        call.obstacle = "its function jumps in ways that cannot be followed";
    }
    const Flow flow{*function, syntax, calls, meddlers, handovers};
  }
  return handovers;
}

}  // namespace gantry::port
