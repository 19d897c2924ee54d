#include <algorithm>
#include <utility>

#include "integers.hpp"
#include "statements.hpp"

namespace gantry::port {
namespace {

/// The statement in a block that does nothing but write this mention; null if there is none.
const Node* writing_statement(const Node& mention, const Syntax& syntax) {
  const Node* statement = &mention;
  while (!statement->parent->is(CXCursor_CompoundStmt) ||
         (statement->parent->range.begin == mention.range.begin &&
          syntax.macro_uses.contains(mention.range.begin))) {
    statement = statement->parent;
    if (statement->parent == nullptr) return nullptr;
  }
  bool writes_it = false;
  const bool does_more = statement->any([&](const Node& node) {
    const Node* target =
        is_undeclared_alignment(node) ? &node.children.end()[-2]->bare() : node.written();
    writes_it = writes_it || target != nullptr;
    if (target != nullptr) return target->entity != mention.entity;
    const bool is_wrapping = node.is(CXCursor_CompoundStmt) || node.is(CXCursor_NullStmt) ||
                             (node.is(CXCursor_DoStmt) && node.children.back()->constant() == 0);
    return node.is_call() || (clang_isStatement(node.kind) != 0 && !is_wrapping);
  });
  return writes_it && !does_more && !shares_macro(*statement) ? statement : nullptr;
}

/// An unknown macro with no arguments, which may use any variable.
bool has_blind_macro(const Node& function, const Syntax& syntax) {
  const Source& source = syntax.source;
  return std::any_of(source.token_from(function.children.back()->range.begin) + 1,
                     source.token_from(function.range.end), [&](const Token& token) {
                       const Token* at = &token;
                       const std::string name{token.text};
                       const bool is_bare =
                           at[1].text == ";" || (at[1].text == "(" && at[2].text == ")");
                       const bool starts_statement =
                           at[-1].text == ";" || at[-1].text == "{" || at[-1].text == "}";
                       const auto calls_it = [&](const Node& node) {
                         return node.is_call() && node.name == name && is_undeclared(node);
                       };
                       return is_bare && starts_statement && is_in_capitals(name) &&
                              (syntax.undeclared.contains(name) || function.any(calls_it));
                     });
}

/// Its part of `int i, offset = 0;`, or all of a declaration that has no other.
std::optional<Range> range_of_declarator(const Node& variable, const std::set<const Node*>& dead,
                                         const Syntax& syntax) {
  const Source& source = syntax.source;
  const std::vector<const Node*>& all = variable.parent->children;
  const bool is_own_statement =
      variable.parent->is(CXCursor_DeclStmt) && variable.parent->parent->is(CXCursor_CompoundStmt);
  const bool is_from_macro = std::ranges::any_of(syntax.macro_uses, [&](const auto& use) {
    return Range{use.first, use.second}.holds(variable.spelled);
  });
  if (!is_own_statement || is_from_macro || has_effects(variable) ||
      source.token_from(variable.spelled)->text != variable.name)
    return std::nullopt;
  if (std::ranges::all_of(all, [&](const Node* one) { return dead.contains(one); }))
    return variable.parent->range;
  const Token* name = source.token_from(variable.spelled);
  const bool only_dead_before = std::all_of(all.begin(), std::ranges::find(all, &variable),
                                            [&](const Node* one) { return dead.contains(one); });
  return only_dead_before
             ? Range{name->range.begin, source.token_from(variable.range.end)->range.end}
             : Range{name[-1].range.begin, variable.range.end};
}

class Leftovers {
 public:
  Leftovers(const Node& function, const std::vector<Range>& dropped, const std::list<Call>& calls,
            const Syntax& syntax)
      : syntax_(syntax), dropped_(dropped) {
    const CountedLoops loops{function, syntax.source};
    const std::set<std::string> plain = plain_integers(function, syntax, calls, loops);
    function.each([&](const Node& node) {
      if (!plain.contains(node.entity)) return;
      if (node.is(CXCursor_VarDecl)) variables_[node.entity].declaration = &node;
      if (loops.hold(node.entity, node.spelled)) {
        variables_[node.entity].is_counter = true;
      } else if (node.is(CXCursor_DeclRefExpr)) {
        variables_[node.entity].mentions.push_back(&node);
      }
    });
  }

  void remove(Edits& edits) {
    // What fed a variable that goes may go too.
    for (std::size_t count = SIZE_MAX;
         std::exchange(count, variables_.size()) != variables_.size();) {
      std::erase_if(variables_, [&](const auto& item) { return try_to_drop(item.second, edits); });
    }
    for (const Node* variable : dead_) {
      if (const auto range = range_of_declarator(*variable, dead_, syntax_)) edits.remove(*range);
    }
  }

 private:
  struct Variable {
    const Node* declaration = nullptr;
    std::vector<const Node*> mentions;
    bool is_counter = false;  ///< of a loop too, for which it stays declared
  };

  bool try_to_drop(const Variable& variable, Edits& edits) {
    std::vector<Range> statements;
    bool has_lost_a_use = false;
    for (const Node* mention : variable.mentions) {
      if (std::ranges::any_of(dropped_,
                              [&](Range range) { return range.holds(mention->spelled); })) {
        has_lost_a_use = true;
        continue;
      }
      const Node* statement = writing_statement(*mention, syntax_);
      if (statement == nullptr || edits.covers(statement->range.begin)) return false;
      statements.push_back(range_of_statement(*statement, syntax_.source));
    }
    if (!has_lost_a_use || !range_of_declarator(*variable.declaration, {}, syntax_)) return false;
    if (!variable.is_counter) {
      dead_.insert(variable.declaration);
      dropped_.push_back({variable.declaration->spelled, variable.declaration->range.end});
    }
    for (const Range range : statements) {
      dropped_.push_back(range);
      edits.remove(range);
    }
    return true;
  }

  const Syntax& syntax_;
  std::vector<Range> dropped_;
  std::map<std::string, Variable> variables_;
  std::set<const Node*> dead_;
};

}  // namespace

void remove_leftovers(const std::vector<const Call*>& ported, const std::list<Call>& all,
                      const Syntax& syntax, Edits& edits) {
  std::map<const Node*, std::vector<Range>> dropped;
  for (const Call* call : ported) {
    if (call->sets_parameter() || call->verb == Verb::set_size)
      dropped[call->function].push_back(call->written[1]);
    if (call->verb == Verb::set_bytes) dropped[call->function].push_back(call->written[3]);
  }
  for (const auto& [function, ranges] : dropped) {
    if (!has_blind_macro(*function, syntax))
      Leftovers{*function, ranges, all, syntax}.remove(edits);
  }
}

}  // namespace gantry::port
