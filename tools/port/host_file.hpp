#pragma once

#include "flags.hpp"
#include "semantics.hpp"
#include "syntax.hpp"

namespace gantry::port {

/// All that is known of the file being ported.
class HostFile {
 public:
  /// The text in `ignored` is taken not to be there.
  HostFile(std::string file_path, const Flags& compiler_flags, const TranslationUnit& parsed,
           const std::vector<Range>& ignored);

  /// Those of the function that has the token. Throws an `Obstacle` if none has.
  [[nodiscard]] const Statements& statements_around(const Token& token) const;
  [[nodiscard]] const Statement& statement_of(const Token& token) const {
    return statements_around(token).around(&token);
  }
  /// As in "cuParamSeti on line 12".
  [[nodiscard]] std::string place_of(const Token& token) const;
  /// The local variable that a token names. One that the compiler has not seen is taken to name
  /// what the last of its spelling did.
  [[nodiscard]] const Variable* variable_named(const Token& token) const;
  /// Each token of `code` that names the variable, or is a macro that does, or may name it in a
  /// branch that the compiler has not seen.
  [[nodiscard]] std::set<const Token*> uses_of(const Variable& variable, Tokens code) const;
  /// Whether a missing header may define a macro that is used among the tokens.
  [[nodiscard]] bool has_unseen_macro(Tokens tokens) const;
  [[nodiscard]] bool has_call(CallKind kind) const;
  [[nodiscard]] bool is_header() const;

  std::string path;
  const Flags& flags;
  const TranslationUnit& unit;
  Source source;
  Semantics semantics;
  Definitions definitions;
  std::vector<Call> calls;
  /// The functions and macros that make legacy calls, directly or through others.
  std::set<std::string_view> legacy_callers;

 private:
  void find_legacy_callers();

  std::deque<Source> headers_;
  std::set<const Token*> unseen_macros_;
  mutable std::map<const Definition*, Statements> statements_;
};

// What code may change, in effects.cpp. Where there is any doubt, the answer is that it may.

/// Whether the name is a keyword, or a function known to change none of the program's objects but
/// those whose address it is given.
bool is_harmless(const Token& name);
/// Whether evaluating the expression changes nothing.
bool is_pure(const HostFile& file, Tokens expression);
/// The local variable that a statement such as `offset += 4;` or `ALIGN_UP(offset, 8);` computes,
/// if it does nothing else; otherwise null.
const Variable* computed_by(const HostFile& file, const Statement& statement);
/// Whether running `code` may give the expression another value, or its names another meaning.
/// With `is_pointer`, what the expression points to counts too. What is in `unreached` never runs.
bool may_change(const HostFile& file, Tokens expression, Tokens code,
                std::span<const Tokens> unreached = {}, bool is_pointer = false);

// Error checks, in checks.cpp. One is removed only if its text shows that it does nothing on
// success.

/// A statement that makes one driver call, and beyond that only checks or stores the result.
struct CheckedCall {
  const Statement* statement = nullptr;
  std::string_view result = {};  ///< the variable that it stores the result in, if any
  bool declares_result = false;
  const Statement* later_check = nullptr;  ///< an `if` that tests that variable
};

/// Nothing if the statement that has the call may do more.
std::optional<CheckedCall> as_checked_call(const HostFile& file, Tokens call);
/// Whether the function or macro that starts here only checks a result that it is passed.
bool is_check(const HostFile& file, const Token& name);

}  // namespace gantry::port
