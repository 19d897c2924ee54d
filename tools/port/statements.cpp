#include "statements.hpp"

#include <algorithm>
#include <cctype>

#include "detail/format.hpp"
#include "integers.hpp"

namespace gantry::port {
namespace {

using detail::text;

bool is_in_block(const Node& node) {
  return node.parent != nullptr && node.parent->is(CXCursor_CompoundStmt);
}

/// The whole statement that a call is in, with all of any macro around it.
const Node& statement_of(const Call& call) {
  const Node* node = call.nodes.front();
  const std::size_t macro =
      node->range.begin != spelled_range(*node).begin ? node->range.begin : SIZE_MAX;
  for (;; node = node->parent) {
    const Node& outer = *node->parent;
    const bool is_condition = outer.is(CXCursor_IfStmt) && node == outer.children.front();
    if (clang_isStatement(outer.kind) != 0 && !outer.is(CXCursor_DeclStmt) && !is_condition &&
        outer.range.begin != macro)
      return *node;
  }
}

const Node* sibling(const Node& statement, std::ptrdiff_t distance) {
  if (!is_in_block(statement)) return nullptr;
  const std::vector<const Node*>& all = statement.parent->children;
  const std::ptrdiff_t index = (std::ranges::find(all, &statement) - all.begin()) + distance;
  return index >= 0 && index < std::ssize(all) ? all[static_cast<std::size_t>(index)] : nullptr;
}

bool mentions(const Node& node, const std::string& entity) {
  return node.any(
      [&](const Node& part) { return part.is(CXCursor_DeclRefExpr) && part.entity == entity; });
}

/// What a statement does when a setter in it has succeeded.
class Outcome {
 public:
  Outcome(const Call& call, const Syntax& syntax) : call_(call), syntax_(syntax) {}

  /// Whether that is nothing, but for making `results` zero.
  bool is_idle(const Node& statement) {
    const Node& node = statement.uncast();
    const auto all_idle = [&] {
      return std::ranges::all_of(node.children, [&](const Node* child) { return is_idle(*child); });
    };
    switch (node.kind) {
      case CXCursor_NullStmt: return true;
      case CXCursor_CompoundStmt:
      case CXCursor_DeclStmt: return depth_ > 0 && all_idle();
      case CXCursor_DoStmt:
        return node.children.back()->constant() == 0 && is_idle(*node.children.front());
      case CXCursor_VarDecl:
        return node.children.empty()
                   ? inner_.insert(node.entity).second
                   : is_zero(*node.children.back()) && inner_.insert(node.entity).second &&
                         zero_.insert(node.entity).second;
      case CXCursor_IfStmt:
        return node.children.size() == 2 && is_zero(*node.children[0]) &&
               !node.children[1]->any([&](const Node& part) {
                 const bool is_legacy = part.is_call() && (part.name.starts_with("cuParamSet") ||
                                                           part.name.starts_with("cuFuncSet") ||
                                                           part.name.starts_with("cuLaunch"));
                 const bool repeats_it = is_made_ && std::ranges::count(call_.nodes, &part) != 0;
                 return part.is(CXCursor_LabelStmt) || part.is(CXCursor_CaseStmt) ||
                        part.is(CXCursor_DefaultStmt) || (is_legacy && !repeats_it);
               });
      case CXCursor_CompoundAssignOperator:
        return (node.name == "|=" || node.name == "+=") && !has_effects(*node.children[0]) &&
               is_zero(*node.children[1]);
      default: return is_zero(node) || (node.is_call() && is_idle_check(node));
    }
  }

  /// For a macro's or a function's body, whose variables are its own.
  void go_inside() { ++depth_; }

  std::vector<const Node*> results;

 private:
  bool is_zero(const Node& expression) {
    const Node& node = expression.uncast();
    if (std::ranges::count(call_.nodes, &node) != 0) return is_made_ = true;
    if (node.is(CXCursor_DeclRefExpr) && zero_.contains(node.entity)) return true;
    if (!node.is(CXCursor_BinaryOperator)) return node.constant() == 0;
    if (node.name == "!=") return is_zero(*node.children[0]) && is_zero(*node.children[1]);
    const Node* target = node.written();
    if (target == nullptr || !target->is(CXCursor_DeclRefExpr) || !is_zero(*node.children[1]))
      return false;
    // `name = CUDA_SUCCESS` must be able to take its place.
    const bool is_plain = &node.children[1]->bare() == &node.children[1]->uncast() &&
                          syntax_.source.token_from(target->spelled)[-1].text != "::";
    if (!is_plain && !inner_.contains(target->entity)) return false;
    zero_.insert(target->entity);
    if (!inner_.contains(target->entity)) results.push_back(target);
    return true;
  }

  /// `check(setter, ...)`. One whose body is not in this file is judged by its name.
  bool is_idle_check(const Node& node) {
    const auto is_setter = [&](const Node* part) {
      return std::ranges::count(call_.nodes, &part->uncast()) != 0;
    };
    const auto given = std::ranges::find_if(node.children, is_setter);
    if (given == node.children.end() || std::ranges::any_of(node.children, [&](const Node* part) {
          return !is_setter(part) && has_effects(*part);
        }))
      return false;
    const Node* callee = syntax_.any_definition_of(node);
    if (callee == nullptr) {
      // It may be a macro that keeps the result in a variable.
      const auto is_variable = [](const Node* part) {
        return part->bare().is(CXCursor_DeclRefExpr) &&
               part->bare().type().kind == ValueType::Kind::integer && !part->constant();
      };
      if (std::ranges::any_of(node.children, is_variable)) return false;
      std::string name = node.name;
      std::ranges::transform(name, name.begin(),
                             [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
      return name.find("check") != std::string::npos || name.find("safe") != std::string::npos ||
             name.find("assert") != std::string::npos;
    }
    const auto from_end = node.children.end() - given;
    if (from_end >= std::ssize(callee->children)) return false;
    zero_.insert(callee->children.end()[-1 - from_end]->entity);
    go_inside();
    const std::size_t before = results.size();
    return is_idle(*callee->children.back()) && results.size() == before;
  }

  const Call& call_;
  const Syntax& syntax_;
  std::set<std::string> zero_;
  std::set<std::string> inner_;
  int depth_ = 0;
  bool is_made_ = false;  ///< the setter has run
};

/// Whether a statement's first use of a variable is to overwrite it, whatever happens.
bool overwrites(const Node& statement, const std::string& entity) {
  const Node& node = statement.bare();
  if (node.name == "=" && node.written() != nullptr)
    return node.written()->entity == entity && !mentions(*node.children[1], entity);
  const bool runs_first_part = node.is(CXCursor_IfStmt) || node.is(CXCursor_DoStmt) ||
                               node.is(CXCursor_CompoundStmt) ||
                               (node.is(CXCursor_BinaryOperator) && node.name == "!=");
  return runs_first_part && !node.children.empty() && overwrites(*node.children.front(), entity);
}

bool may_be_read_after(const Node& statement, const Node& variable, const Call& call,
                       const Syntax& syntax) {
  const auto takes_address = [&](const Node& node) {
    const bool may_keep_it =
        (node.name == "&" && node.children.size() == 1) || node.is(CXCursor_LambdaExpr);
    return may_keep_it && mentions(node, variable.entity);
  };
  if (!variable.is_local() || variable.is_reference() || call.function->any(takes_address))
    return true;
  // An unknown call may be a macro that reads it, and a jump may lead to code that does.
  const auto may_read = [](const Node& node) {
    return (node.is_call() && is_undeclared(node)) || node.is(CXCursor_GotoStmt) ||
           node.is(CXCursor_BreakStmt) || node.is(CXCursor_ContinueStmt);
  };
  for (const Node* next = sibling(statement, 1); next != nullptr; next = sibling(*next, 1)) {
    if (overwrites(*next, variable.entity)) {
      return std::any_of(syntax.source.token_from(statement.range.end),
                         syntax.source.token_from(next->range.begin), [&](const Token& token) {
                           return token.text == variable.name ||
                                  syntax.undeclared.contains(std::string(token.text));
                         });
    }
    if (mentions(*next, variable.entity) || next->any(may_read)) return true;
  }
  return true;
}

bool is_whole_text(const Node& statement, const Syntax& syntax) {
  const Token* first = syntax.source.token_from(statement.range.begin);
  // An unknown macro with no semicolon, unless it checks a call, may be the head of an `if`.
  const Node* before = sibling(statement, -1);
  const auto calls_driver = [](const Node& node) {
    return node.is_call() && node.name.starts_with("cu");
  };
  if (before != nullptr && first[-1].text == ")" && !first[-1].in_directive &&
      !syntax.macro_uses.contains(before->range.begin) && !before->any(calls_driver))
    return false;
  return !shares_macro(statement) &&
         std::none_of(first, syntax.source.token_from(statement.range.end),
                      [](const Token& token) { return token.in_directive; });
}

/// The comments inside a statement, less those that go with a value or with its handling of
/// failure.
std::vector<std::string> comments_in(Range range, const Call& call, const Source& source) {
  std::vector<std::string> comments;
  const std::size_t end = std::min(range.end, source.line_end(call.range.end));
  for (const Token* token = source.token_from(range.begin); token->range.end < end; ++token) {
    const std::string_view gap = source.text({token->range.end, token[1].range.begin});
    const std::size_t first = gap.find('/');
    if (first == std::string_view::npos ||
        (call.sets_parameter() && call.written[2].holds(token->range.end)))
      continue;
    comments.emplace_back(gap.substr(first, gap.find_last_not_of(" \t\r\n") + 1 - first));
  }
  return comments;
}

/// A setter's statement with the check after it, if on success they do nothing but zero `results`.
struct Unit {
  const Node* first;
  const Node* last;
  std::vector<const Node*> results;
};

std::optional<Unit> unit_of(const Call& call, const Syntax& syntax) {
  const Node& statement = statement_of(call);
  Outcome outcome{call, syntax};
  if (syntax.macro_uses.contains(statement.range.begin) && clang_isStatement(statement.kind) != 0 &&
      !statement.is(CXCursor_DeclStmt))
    outcome.go_inside();
  const bool is_statement =
      is_in_block(statement) || statement.parent->is(CXCursor_IfStmt) ||
      (statement.parent->is(CXCursor_ForStmt) && &statement == statement.parent->children.back());
  const bool gives_value = is_in_block(statement) &&
                           statement.parent->parent->is(CXCursor_StmtExpr) &&
                           sibling(statement, 1) == nullptr;
  if (!is_statement || gives_value || !is_whole_text(statement, syntax) ||
      !outcome.is_idle(statement))
    return std::nullopt;

  Unit unit{&statement, &statement, outcome.results};
  const Node* next = sibling(statement, 1);
  const bool is_adjacent =
      next != nullptr &&
      syntax.source.token_from(range_of_statement(statement, syntax.source).end)->range.begin ==
          next->range.begin;
  if (is_adjacent && unit.results.size() == 1 && mentions(*next, unit.results[0]->entity) &&
      is_whole_text(*next, syntax)) {
    outcome.go_inside();
    if (!next->is(CXCursor_DeclStmt) && outcome.is_idle(*next) && outcome.results.size() == 1)
      unit.last = next;
  }
  return unit;
}

}  // namespace

bool shares_macro(const Node& statement) {
  for (const Node* inner = &statement; inner->parent != nullptr; inner = inner->parent) {
    const auto overlaps = [&](const Node* other) {
      return other != inner && other->range.begin < statement.range.end &&
             statement.range.begin < other->range.end;
    };
    if (std::ranges::any_of(inner->parent->children, overlaps)) return true;
  }
  return false;
}

Range range_of_statement(const Node& statement, const Source& source) {
  const Token* next = source.token_from(statement.range.end);
  return {statement.range.begin,
          next->text == ";" && next[-1].text != ";" ? next->range.end : statement.range.end};
}

std::vector<const Node*> statements_before(const Call& call) {
  std::vector<const Node*> before{sibling(statement_of(call), -2), sibling(statement_of(call), -1)};
  std::erase(before, nullptr);
  return before;
}

bool follows_directly(const Call& a, const Call& b, const Node& value, const Syntax& syntax) {
  const auto first = unit_of(a.range.begin < b.range.begin ? a : b, syntax);
  const auto second = unit_of(a.range.begin < b.range.begin ? b : a, syntax);
  if (!first || !second) return false;
  for (const Node* between = sibling(*first->last, 1); between != second->first;
       between = sibling(*between, 1)) {
    if (between == nullptr) return false;
    const Node* target = between->bare().written();
    const bool is_arithmetic = target != nullptr && target->is(CXCursor_DeclRefExpr) &&
                               !mentions(value, target->entity) &&
                               !has_effects(*between->bare().children.back());
    if (!is_arithmetic && !between->is(CXCursor_NullStmt)) return false;
  }
  return true;
}

void replace_setter(const Call& call, const std::vector<std::string>& assignments,
                    const Syntax& syntax, Edits& edits) {
  const Source& source = syntax.source;
  const auto unit = unit_of(call, syntax);
  if (!unit)
    return edits.replace(call.range, assignments.empty() ? "CUDA_SUCCESS"
                                                         : text("({}, CUDA_SUCCESS)",
                                                                detail::join(assignments, ", ")));

  std::vector<std::string> statements = assignments;
  for (const Node* result : unit->results) {
    if (may_be_read_after(*unit->last, *result, call, syntax))
      statements.push_back(result->name + " = CUDA_SUCCESS");
  }
  for (std::string& statement : statements) statement += ';';
  const Range range = range_of_statement(*unit->first, source);
  if (unit->last != unit->first) edits.remove(range_of_statement(*unit->last, source));
  if (!is_in_block(*unit->first) && statements.size() != 1)
    statements = {statements.empty() ? "{}" : text("{{ {} }}", detail::join(statements, " "))};
  std::vector<std::string> lines = comments_in(range, call, source);
  if (statements.empty() && !lines.empty() && lines.back().find("//") != std::string::npos)
    statements.emplace_back();
  lines.insert(lines.end(), statements.begin(), statements.end());
  if (lines.empty()) return edits.remove(range);
  edits.replace(range, detail::join(lines, source.newline + source.indent_at(range.begin)));
}

}  // namespace gantry::port
