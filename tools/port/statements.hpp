#pragma once

#include <cstdint>
#include <deque>

#include "source.hpp"

// Statements are read from the tokens, since the compiler shows only one branch of each `#if`, and
// drops whatever a missing header keeps it from understanding.
namespace gantry::port {

struct Statement {
  enum class Kind : std::uint8_t { simple, block, choice, loop, label, other };

  [[nodiscard]] bool is_in_block() const {
    return parent != nullptr && parent->kind == Kind::block;
  }
  [[nodiscard]] bool contains(const Statement& other) const {
    return holds(tokens, other.tokens.data());
  }
  /// A simple statement without its semicolon.
  [[nodiscard]] Tokens expression() const {
    return tokens.back().is(";") ? tokens.first(tokens.size() - 1) : tokens;
  }
  /// The statement that many places further on in the same block; null if there is none.
  [[nodiscard]] const Statement* sibling(std::ptrdiff_t distance) const;

  Kind kind = Kind::simple;
  Tokens tokens = {};
  const Statement* parent = nullptr;
  std::size_t index = 0;  ///< among its parent's children
  std::vector<const Statement*> children = {};
};

/// The statements of a function's body or a macro's, under one block that has all the tokens.
class Statements {
 public:
  explicit Statements(Tokens tokens);
  Statements(const Statements&) = delete;
  Statements& operator=(const Statements&) = delete;
  ~Statements() = default;

  [[nodiscard]] const Statement& root() const { return all_.front(); }
  /// The innermost one that has the token.
  [[nodiscard]] const Statement& around(const Token* token) const;

  /// Each label and `case`, in order.
  std::vector<const Token*> labels;

 private:
  /// Each returns the token after what it has read.
  const Token* read(const Token* at, const Token* end, Statement& parent);
  const Token* read_parts(const Token* at, const Token* end, Statement& statement);
  const Token* read_label(const Token* at, const Token* end, Statement& statement);

  std::deque<Statement> all_;
};

}  // namespace gantry::port
