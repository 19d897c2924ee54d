#include "constants.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

using Number = std::optional<std::int64_t>;

Number folded(CXCursor cursor) {
  if (clang_isExpression(cursor.kind) == 0) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> result{clang_Cursor_Evaluate(cursor),
                                                      clang_EvalResult_dispose};
  if (!result || clang_EvalResult_getKind(result.get()) != CXEval_Int) return std::nullopt;
  return clang_EvalResult_getAsLongLong(result.get());
}

/// Only what offsets are computed with, on numbers too small to overflow.
Number applied(std::string_view operation, Number left, Number right) {
  if (!left || !right) return std::nullopt;
  if (operation == "&") return *left & *right;
  if (operation == "|") return *left | *right;
  constexpr std::int64_t largest = 1 << 24;
  if (*left < -largest || *left > largest || *right < -largest || *right > largest)
    return std::nullopt;
  if (operation == "+") return *left + *right;
  if (operation == "-") return *left - *right;
  if (operation == "*") return *left * *right;
  if (*left < 0 || *right <= 0) return std::nullopt;
  if (operation == "/") return *left / *right;
  return operation == "%" ? Number{*left % *right} : std::nullopt;
}

bool has_jump(CXCursor cursor) {
  return cursor.kind == CXCursor_BreakStmt || cursor.kind == CXCursor_ContinueStmt ||
         std::ranges::any_of(children_of(cursor), has_jump);
}

/// The calls and assignments in some code. One that the compiler could not read counts too.
std::size_t count_effects(CXCursor cursor) {
  cursor = without_wrappers(cursor);
  const std::string operation = operator_of(cursor);
  std::size_t count = cursor.kind == CXCursor_CallExpr || cursor.kind == CXCursor_UnexposedExpr ||
                              cursor.kind == CXCursor_CompoundAssignOperator || operation == "=" ||
                              operation == "++" || operation == "--"
                          ? 1
                          : 0;
  for (const CXCursor child : children_of(cursor)) count += count_effects(child);
  return count;
}

/// `do { ... } while (0)`, as macros write it.
bool runs_once(CXCursor cursor) {
  return cursor.kind == CXCursor_DoStmt && folded(children_of(cursor).back()) == 0 &&
         !has_jump(cursor);
}

}  // namespace

Constants::Constants(const TranslationUnit& unit, const Semantics& semantics)
    : semantics_(semantics) {
  for (const CXCursor declaration : unit.declarations) run(declaration);
}

void Constants::run(CXCursor cursor) {
  switch (cursor.kind) {
    case CXCursor_CompoundStmt: return run_block(cursor);
    case CXCursor_IfStmt:
    case CXCursor_SwitchStmt:
    case CXCursor_ConditionalOperator: return run_branches(cursor, false);
    case CXCursor_DoStmt:
      if (runs_once(cursor)) break;
      [[fallthrough]];
    case CXCursor_ForStmt:
    case CXCursor_CXXForRangeStmt:
    case CXCursor_CXXTryStmt:
    case CXCursor_WhileStmt: return run_branches(cursor, true);
    case CXCursor_LabelStmt:
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt: values_.clear(); break;
    default: break;
  }
  if (const std::string operation = operator_of(cursor); operation == "&&" || operation == "||")
    return run_branches(cursor, false);
  for (const CXCursor child : children_of(cursor)) {
    if (cursor.kind == CXCursor_CallExpr) {
      const Number value = evaluate(child);
      const auto [known, is_new] = arguments_.try_emplace(written_range(child), value);
      if (known->second != value) known->second.reset();
    }
    run(child);
  }
  if (const Variable* target = target_of(cursor)) assign(cursor, *target);
}

void Constants::run_block(CXCursor block) {
  for (const CXCursor statement : children_of(block)) {
    run(statement);
    if (statement.kind == CXCursor_NullStmt) continue;
    unsigned start = 0;
    clang_getExpansionLocation(clang_getRangeStart(clang_getCursorExtent(statement)), nullptr,
                               nullptr, nullptr, &start);
    const Variable* target = only_target_of(statement);
    // One use of a macro may be several statements.
    const auto [known, is_new] = statements_.try_emplace(start, target);
    const bool does_no_more = target != nullptr && target->is_plain &&
                              (values_.contains(target) || count_effects(statement) == 1);
    if (known->second != target || !does_no_more) known->second = nullptr;
  }
}

/// The first part always runs first. Any other may run after it, or if `repeats` after any.
void Constants::run_branches(CXCursor cursor, bool repeats) {
  std::set<const Variable*> targets;
  collect_targets(cursor, targets);
  std::map<const Variable*, std::int64_t> on_entry;
  const auto forget = [&] {
    for (const Variable* target : targets) values_.erase(target);
  };
  const std::vector<CXCursor> parts = children_of(cursor);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i != 0 || repeats) forget();
    values_.insert(on_entry.begin(), on_entry.end());
    run(parts[i]);
    if (i != 0 || repeats) continue;
    for (const Variable* target : targets) {
      if (const auto known = values_.find(target); known != values_.end()) on_entry.insert(*known);
    }
  }
  forget();
}

void Constants::assign(CXCursor cursor, const Variable& target) {
  const std::vector<CXCursor> parts = children_of(cursor);
  const std::string operation = operator_of(cursor);
  Number value;
  if (cursor.kind == CXCursor_VarDecl) {
    value = evaluate(clang_Cursor_getVarDeclInitializer(cursor));
  } else if (operation == "=") {
    value = evaluate(parts.back());
  } else if (cursor.kind == CXCursor_CompoundAssignOperator) {
    value = applied(operation.substr(0, operation.size() - 1), evaluate(parts.front()),
                    evaluate(parts.back()));
  }
  values_.erase(&target);
  if (value && target.is_plain) values_[&target] = *value;
}

const Variable* Constants::target_of(CXCursor cursor) const {
  if (cursor.kind == CXCursor_VarDecl) return semantics_.variable(cursor);
  const std::string operation = operator_of(cursor);
  // The driver may fill in a variable whose address it is given.
  const bool takes_address = cursor.kind == CXCursor_UnaryOperator && operation == "&";
  if (cursor.kind != CXCursor_CompoundAssignOperator && operation != "=" && operation != "++" &&
      operation != "--" && !takes_address)
    return nullptr;
  const CXCursor object = without_wrappers(children_of(cursor).at(0));
  return object.kind == CXCursor_DeclRefExpr ? semantics_.variable(object) : nullptr;
}

const Variable* Constants::only_target_of(CXCursor statement) const {
  const std::vector<CXCursor> parts = children_of(statement);
  if (runs_once(statement) || (statement.kind == CXCursor_CompoundStmt && parts.size() == 1))
    return only_target_of(parts.front());
  return target_of(without_wrappers(statement));
}

void Constants::collect_targets(CXCursor cursor, std::set<const Variable*>& targets) const {
  if (const Variable* target = target_of(cursor)) targets.insert(target);
  for (const CXCursor child : children_of(cursor)) collect_targets(child, targets);
}

Constants::Number Constants::evaluate(CXCursor cursor, const Arguments* arguments) const {
  if (clang_isExpression(cursor.kind) == 0) return std::nullopt;
  cursor = without_wrappers(cursor);
  const std::vector<CXCursor> parts = children_of(cursor);
  if (is_cast(cursor)) return evaluate(parts.back(), arguments);
  if (cursor.kind == CXCursor_CallExpr)
    return arguments == nullptr ? evaluate_call(cursor) : std::nullopt;
  if (cursor.kind == CXCursor_BinaryOperator)
    return applied(operator_of(cursor), evaluate(parts.front(), arguments),
                   evaluate(parts.back(), arguments));
  if (cursor.kind == CXCursor_UnaryOperator) {
    const std::string operation = operator_of(cursor);
    if (operation != "~" && operation != "-") return std::nullopt;
    return applied("-", operation == "~" ? -1 : 0, evaluate(parts.front(), arguments));
  }
  if (cursor.kind == CXCursor_DeclRefExpr && arguments != nullptr) {
    if (const auto given = arguments->find(spelling_of(cursor)); given != arguments->end())
      return given->second;
  } else if (cursor.kind == CXCursor_DeclRefExpr) {
    if (const auto known = values_.find(semantics_.variable(cursor)); known != values_.end())
      return known->second;
  }
  const bool is_leaf = cursor.kind == CXCursor_DeclRefExpr || cursor.kind == CXCursor_UnaryExpr ||
                       cursor.kind == CXCursor_IntegerLiteral;
  return is_leaf ? folded(cursor) : std::nullopt;
}

/// Follows a call of a function that only returns an expression, as one that aligns does.
Constants::Number Constants::evaluate_call(CXCursor call) const {
  const CXCursor function = clang_getCursorDefinition(clang_getCursorReferenced(call));
  const int count = clang_Cursor_getNumArguments(function);
  if (count < 0 || count != clang_Cursor_getNumArguments(call) ||
      clang_CXXMethod_isVirtual(function) != 0)
    return std::nullopt;
  CXCursor result = function;
  for (const CXCursorKind kind : {CXCursor_CompoundStmt, CXCursor_ReturnStmt}) {
    const std::vector<CXCursor> parts = children_of(result);
    if (parts.empty() || parts.back().kind != kind || children_of(parts.back()).size() != 1)
      return std::nullopt;
    result = parts.back();
  }
  Arguments arguments;
  for (unsigned i = 0; i < static_cast<unsigned>(count); ++i) {
    const Number value = evaluate(clang_Cursor_getArgument(call, i));
    if (!value) return std::nullopt;
    arguments[spelling_of(clang_Cursor_getArgument(function, i))] = value;
  }
  return evaluate(children_of(result).front(), &arguments);
}

std::optional<std::int64_t> Constants::of_argument(Tokens argument) const {
  const auto found = arguments_.find(range_of(argument));
  return found != arguments_.end() ? found->second : std::nullopt;
}

const Variable* Constants::computed_by(const Token& statement_start) const {
  const auto found = statements_.find(statement_start.range.begin);
  return found != statements_.end() ? found->second : nullptr;
}

}  // namespace gantry::port
