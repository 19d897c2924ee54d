#include <algorithm>

#include "syntax.hpp"

namespace gantry::port {
namespace {

/// A macro's use that no semicolon follows. It is a whole statement, or the head of one.
bool is_bare_macro(const Token* at) {
  if (!at->is_word() || at->is_any({"return", "throw"}) || !at[1].is("(")) return false;
  return at[1].after()->is_word() || at[1].after()->is("{");
}

const Token* past(std::string_view word, const Token* at, const Token* end) {
  while (at < end && !at->is(word)) at = at->after();
  return std::min(at + 1, end);
}

}  // namespace

const Statement* Statement::sibling(std::ptrdiff_t distance) const {
  const std::size_t place = index + static_cast<std::size_t>(distance);
  return is_in_block() && place < parent->children.size() ? parent->children[place] : nullptr;
}

bool Statement::runs_once() const {
  if (kind != Kind::loop || children.empty()) return false;
  const Token* end = end_of(expression());
  return tokens[0].is("do") && end[-3].is("(") && end[-2].is_any({"0", "false"});
}

const Token* Statement::end_of_loops(const Token* outside) const {
  const Token* end = end_of(tokens);
  for (const Statement* at = this; !holds(at->tokens, outside); at = at->parent) {
    if (at->kind == Kind::loop) end = end_of(at->tokens);
  }
  return end;
}

Statements::Statements(Tokens tokens) {
  Statement& whole = all_.emplace_back(Statement{Statement::Kind::block, tokens});
  for (const Token* at = tokens.data(); at < end_of(tokens);) at = read(at, end_of(tokens), whole);
}

const Token* Statements::read(const Token* at, const Token* end, Statement& parent) {
  if (at >= end) return end;
  Statement& statement =
      all_.emplace_back(Statement{.parent = &parent, .index = parent.children.size()});
  parent.children.push_back(&statement);
  const Token* next = std::min(read_parts(at, end, statement), end);
  statement.tokens = {at, next};
  return next;
}

const Token* Statements::read_parts(const Token* at, const Token* end, Statement& statement) {
  if (at->is("{")) {
    statement.kind = Statement::Kind::block;
    for (const Token* next = at + 1; next < at->partner;) next = read(next, at->partner, statement);
    return at->after();
  }
  if (at->is("if")) {
    statement.kind = Statement::Kind::choice;
    const Token* next = read(at[at[1].is("(") ? 1 : 2].after(), end, statement);
    return next < end && next->is("else") ? read(next + 1, end, statement) : next;
  }
  if (at->is("do")) {
    statement.kind = Statement::Kind::loop;
    return past(";", read(at + 1, end, statement), end);
  }
  if (at->is("try")) {
    statement.kind = Statement::Kind::other;
    const Token* next = read(at + 1, end, statement);
    while (next < end && next->is("catch")) next = read(next[1].after(), end, statement);
    return next;
  }
  if (at->is("case") || (at->is_word() && at[1].is(":"))) {
    statement.kind = Statement::Kind::label;
    labels.push_back(at);
    return statement.is_in_block() ? past(":", at, end) : read(past(":", at, end), end, statement);
  }
  const bool is_keyword = at->is_any({"for", "while", "switch"});
  if (!is_keyword && !is_bare_macro(at)) return past(";", at, end);
  const Token* next = at[1].after();
  if (!is_keyword && !next->is("{") && std::ranges::any_of(inside(at[1]), is_driver_name))
    return next;
  // A macro at the head of a statement may run it any number of times.
  statement.kind = at->is("switch") ? Statement::Kind::other : Statement::Kind::loop;
  return read(next, end, statement);
}

const Statement& Statements::around(const Token* token) const {
  const Statement* statement = &root();
  while (true) {
    const auto next =
        std::ranges::upper_bound(statement->children, token, {},
                                 [](const Statement* child) { return child->tokens.data(); });
    if (next == statement->children.begin() || !holds(next[-1]->tokens, token)) return *statement;
    statement = next[-1];
  }
}

}  // namespace gantry::port
