#include "calls.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

struct LegacyFunction {
  std::string_view name;
  Verb verb;
  std::size_t arguments;
};

constexpr LegacyFunction legacy_functions[] = {{"cuParamSetv", Verb::set_bytes, 4},
                                               {"cuParamSeti", Verb::set_integer, 3},
                                               {"cuParamSetf", Verb::set_float, 3},
                                               {"cuParamSetSize", Verb::set_size, 2},
                                               {"cuParamSetTexRef", Verb::set_texture, 3},
                                               {"cuFuncSetBlockShape", Verb::set_block, 4},
                                               {"cuFuncSetSharedSize", Verb::set_shared, 2},
                                               {"cuLaunch", Verb::launch, 1},
                                               {"cuLaunchGrid", Verb::launch, 3},
                                               {"cuLaunchGridAsync", Verb::launch, 4}};

const LegacyFunction* legacy_function(std::string_view name) {
  const auto* found = std::ranges::find(legacy_functions, name, &LegacyFunction::name);
  return found != std::end(legacy_functions) ? found : nullptr;
}

std::string object_to_place(const Node& node) {
  for (const Node* inner = &node; inner->parent != nullptr; inner = inner->parent) {
    const Node& outer = *inner->parent;
    if (outer.is(CXCursor_LambdaExpr)) return "it is in a lambda";
    if (outer.is(CXCursor_FunctionTemplate) || outer.is(CXCursor_ClassTemplate))
      return "it is in a template";
    if ((outer.is(CXCursor_ForStmt) || outer.is(CXCursor_CXXForRangeStmt)) &&
        inner != outer.children.back())
      return "it is in the head of a for loop";
  }
  return "";
}

std::string object_to_call(const Call& call, const Syntax& syntax) {
  if (call.name->is_skipped) return "it is in a branch of an #if that these flags do not take";
  if (call.name->in_directive) return "it is in the definition of a macro";
  if (call.nodes.empty() || call.written.size() != legacy_function(call.name->text)->arguments ||
      call.nodes.front()->children.size() < call.written.size()) {
    if (call.written.empty()) return "it is mentioned, but not called";
    return "it does not compile" +
           (syntax.missing_headers.empty()
                ? ""
                : ", perhaps for want of " + syntax.missing_headers.front());
  }
  if (std::string objection = object_to_place(*call.nodes.front()); !objection.empty())
    return objection;
  if (call.handle.empty()) return "its CUfunction is computed, and may differ from call to call";

  // These arguments go, and a value that is a call must not set anything itself.
  const bool drops_effects = (call.sets_parameter() && has_effects(call.argument(1))) ||
                             (call.verb == Verb::set_bytes && has_effects(call.argument(3))) ||
                             ((call.verb == Verb::set_size || call.verb == Verb::set_texture) &&
                              has_effects(call.argument(call.written.size() - 1)));
  return drops_effects ? "an argument that would go has a side effect" : "";
}

std::list<Call> written_calls(const Syntax& syntax) {
  const Source& source = syntax.source;
  std::list<Call> calls;
  for (const Token& token : source.tokens) {
    const LegacyFunction* known = legacy_function(token.text);
    if (known == nullptr || token.is_dead) continue;
    Call& call = calls.emplace_back(Call{known->verb, &token, token.range});
    call.written = arguments_after(&token, call.range.end);
    if (&token != source.tokens.data() && (&token)[-1].text == "::")
      call.range.begin = (&token)[-1].range.begin;
    for (const Node* function : syntax.functions) {
      if (function->children.back()->range.holds(token.range.begin) && call.function == nullptr)
        call.function = function;
    }
  }
  return calls;
}

}  // namespace

bool has_effects(const Node& expression) {
  return expression.any(
      [](const Node& node) { return node.is_call() || node.written() != nullptr; });
}

std::string handle_key(const Node& expression) {
  const Node& node = expression.uncast();
  if (node.is(CXCursor_CXXThisExpr)) return "this";
  if (const auto number = node.constant()) return std::to_string(*number);
  const bool is_path = node.is(CXCursor_DeclRefExpr) || node.is(CXCursor_MemberRefExpr) ||
                       node.is(CXCursor_ArraySubscriptExpr) ||
                       (node.is(CXCursor_UnaryOperator) && node.name == "*");
  if (!is_path || (node.entity.empty() && node.children.empty())) return "";
  std::string key = "<" + node.entity + ">";
  for (const Node* child : node.children) {
    const std::string part = handle_key(*child);
    if (part.empty()) return "";
    if (part != "this") key += "(" + part + ")";
  }
  return key;
}

std::string root_of(const Node& expression) {
  const Node& node = expression.uncast();
  const bool goes_on = node.is(CXCursor_ArraySubscriptExpr) || node.is(CXCursor_UnaryOperator);
  return goes_on && !node.children.empty() ? root_of(*node.children.front()) : node.entity;
}

std::list<Call> find_calls(const Syntax& syntax) {
  const Source& source = syntax.source;
  std::list<Call> calls = written_calls(syntax);
  for (const Node* function : syntax.functions) {
    function->each([&](const Node& node) {
      if (!node.is_call() || legacy_function(node.name) == nullptr) return;
      const auto call = std::ranges::find_if(calls, [&](const Call& one) {
        return one.range.begin <= node.spelled && node.spelled <= one.name->range.begin;
      });
      if (call != calls.end()) {
        if (call->function == function) call->nodes.push_back(&node);
      } else {
        calls.push_back({.verb = legacy_function(node.name)->verb,
                         .name = source.token_from(node.spelled),
                         .range = node.range,
                         .function = function,
                         .obstacle = "it comes from the definition of a macro"});
      }
    });
  }

  for (Call& call : calls) {
    if (!call.obstacle.empty()) continue;
    if (!call.nodes.empty() && !call.written.empty() &&
        call.nodes.front()->children.size() >= call.written.size())
      call.handle = handle_key(call.argument(0));
    call.obstacle = object_to_call(call, syntax);
    if (call.obstacle.empty() && std::ranges::any_of(syntax.calls_in_headers, legacy_function))
      call.obstacle = "a header makes legacy calls too";
  }
  calls.sort([](const Call& a, const Call& b) { return a.range.begin < b.range.begin; });
  return calls;
}

}  // namespace gantry::port
