#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "clang.hpp"

// What the compiler knows of the tokens. It knows nothing of a branch that the flags leave out, and
// little near a missing header, so every answer may be that there is none.
namespace gantry::port {

struct Expression {
  enum class Kind : std::uint8_t { other, integer, floating, pointer };

  Kind kind = Kind::other;
  std::size_t size = 0;  ///< 0 if the expression is unknown
  bool is_signed = false;
  bool is_address = false;  ///< a pointer or a `CUdeviceptr`
  bool is_const = false;
  bool is_object = false;      ///< its address can be taken
  bool is_fixed_type = false;  ///< no typedef or macro of the project's could make it another
  std::string type = {};       ///< for a variable that copies it; empty if there can be none
  std::optional<Range> operand = {};  ///< of a cast
};

/// A variable or a parameter of a function, which is not static.
struct Variable {
  std::string name;
  std::size_t declared_at;
  bool is_plain;  ///< it is no reference, and nothing but its name reaches it
  bool is_scalar;
  std::set<std::size_t> mentions = {};  ///< with those in macros, at the macro's use
};

class Semantics {
 public:
  explicit Semantics(const TranslationUnit& unit);

  [[nodiscard]] Expression expression(Tokens tokens) const;
  /// The value of a constant that could be a size or an offset.
  [[nodiscard]] std::optional<std::size_t> constant(Tokens tokens) const;
  /// The one that a token declares or names; null if it is none.
  [[nodiscard]] const Variable* variable(const Token& token) const;
  /// Whether the compiler has seen the token as the name of an object or a member.
  [[nodiscard]] bool knows(const Token& token) const;
  /// Whether an object of that name is declared there, or used other than to be read.
  [[nodiscard]] bool is_written(std::string_view name, Range range, bool is_member = false) const;

 private:
  enum class Use : std::uint8_t { read, write, escape };
  using Place = std::pair<std::size_t, std::string>;

  void visit(CXCursor cursor, std::vector<CXCursor>& parents);
  void note_mention(CXCursor cursor, std::span<const CXCursor> parents);
  [[nodiscard]] Use use_of(CXCursor cursor, std::span<const CXCursor> parents) const;

  const TranslationUnit& unit_;
  std::map<Range, CXCursor> expressions_;
  std::map<Place, Variable> variables_;
  std::map<Place, Variable*> mentions_;                  ///< null for what is no local variable
  std::map<std::string, std::set<std::size_t>> writes_;  ///< a member's name starts with a dot
};

}  // namespace gantry::port
