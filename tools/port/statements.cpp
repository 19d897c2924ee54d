#include "statements.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

/// A macro's use that no semicolon follows. It is a whole statement, or the head of one.
bool is_bare_macro(const Token* at) {
  if (!at->is_word() || at->is_any({"return", "throw"}) || !at[1].is("(")) return false;
  return at[1].after()->is_word() || at[1].after()->is("{");
}

bool wraps_driver_call(const Token* macro) {
  const auto is_drivers = [](const Token& token) {
    return token.text.starts_with("cu") && token.is_word();
  };
  return !macro[1].after()->is("{") && std::ranges::any_of(inside(macro[1]), is_drivers);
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
  if (at->is("case") || (at->is_word() && at[1].is(":"))) return read_label(at, end, statement);
  const bool is_keyword = at->is_any({"for", "while", "switch"});
  if (!is_keyword && !is_bare_macro(at)) return past(";", at, end);
  if (!is_keyword && wraps_driver_call(at)) return at[1].after();
  // A macro at the head of a statement may run it any number of times.
  statement.kind = at->is("switch") ? Statement::Kind::other : Statement::Kind::loop;
  return read(at[1].after(), end, statement);
}

const Token* Statements::read_label(const Token* at, const Token* end, Statement& statement) {
  statement.kind = Statement::Kind::label;
  labels.push_back(at);
  const Token* next = past(":", at, end);
  return statement.is_in_block() ? next : read(next, end, statement);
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
