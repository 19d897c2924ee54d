#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <ranges>

#include "source.hpp"

// Statements, definitions and legacy calls. They are read from the tokens, since the compiler shows
// only one branch of each `#if`, and drops whatever a missing header keeps it from understanding.
namespace gantry::port {

struct Statement {
  enum class Kind : std::uint8_t { simple, block, choice, loop, label, other };

  [[nodiscard]] bool is_in_block() const {
    return parent != nullptr && parent->kind == Kind::block;
  }
  /// A simple statement without its semicolon.
  [[nodiscard]] Tokens expression() const {
    return !tokens.empty() && tokens.back().is(";") ? tokens.first(tokens.size() - 1) : tokens;
  }
  /// Whether it is a `do ... while (0)`, as macros have.
  [[nodiscard]] bool runs_once() const;
  /// The statement that many places further on in the same block; null if there is none.
  [[nodiscard]] const Statement* sibling(std::ptrdiff_t distance) const;
  /// The end of the outermost loop around it that does not have `outside`, or else its own end.
  [[nodiscard]] const Token* end_of_loops(const Token* outside) const;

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

  [[nodiscard]] const Statement& root() const { return all_.front(); }
  /// The innermost one that has the token.
  [[nodiscard]] const Statement& around(const Token* token) const;

  /// Each label and `case`, in order.
  std::vector<const Token*> labels;

 private:
  /// Each returns the token after what it has read.
  const Token* read(const Token* at, const Token* end, Statement& parent);
  const Token* read_parts(const Token* at, const Token* end, Statement& statement);

  std::deque<Statement> all_;
};

/// A function with a body, or a macro.
struct Definition {
  /// The index of the parameter with that name; their count if there is none.
  [[nodiscard]] std::size_t place_of(std::string_view parameter) const;

  std::string_view name;
  std::vector<Tokens> parameters;  ///< each ends with its name
  Tokens body;                     ///< a function's has its braces
  Tokens whole;                    ///< a macro's starts at the `#`
  bool is_macro;
  bool is_in_header;
};

/// What the file and the project's headers define, in any branch.
class Definitions {
 public:
  void add(const Source& source, bool is_header);

  [[nodiscard]] auto named(std::string_view name) const {
    const auto [first, last] = by_name.equal_range(name);
    return std::views::values(std::ranges::subrange{first, last});
  }
  [[nodiscard]] bool has(std::string_view name) const { return by_name.contains(name); }
  [[nodiscard]] bool has_macro(std::string_view name) const;
  /// The function of the file whose body has a token; null if there is none.
  [[nodiscard]] const Definition* function_around(const Token* token) const;

  std::multimap<std::string_view, Definition> by_name;

 private:
  std::vector<const Definition*> own_functions_;  ///< in order
};

enum class CallKind : std::uint8_t {
  set_bytes,
  set_integer,
  set_float,
  set_size,
  set_shape,
  set_shared,
  launch
};

struct LegacyFunction {
  CallKind kind;
  std::size_t arity;
};

extern const std::map<std::string_view, LegacyFunction> legacy_functions;

/// `name(arguments)`, or `name, (arguments)` as some checking macros take it.
struct Call {
  [[nodiscard]] const Token& name() const { return tokens.front(); }
  [[nodiscard]] Tokens handle() const { return without_parentheses(arguments.front()); }
  [[nodiscard]] bool sets_parameter() const { return kind <= CallKind::set_float; }

  CallKind kind;
  Tokens tokens;
  std::vector<Tokens> arguments;
  bool has_all_arguments;  ///< false where a macro stands for several
};

/// The parenthesis that opens the arguments, if the token is the name in a call; otherwise null.
const Token* argument_list(const Token& name);
bool is_legacy_call(const Token& name);
/// The legacy calls of the code in order, and then those in the definitions of macros.
std::vector<Call> find_calls(const Source& source);

}  // namespace gantry::port
