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
  /// Each token of `code` that names the variable, or is a macro that does, in any build.
  [[nodiscard]] std::set<const Token*> uses_of(const Variable& variable, Tokens code) const;
  /// The macros in `code` that bring in a name where the compiler may not have seen them do so.
  /// Each comes with the name's token in a definition.
  [[nodiscard]] std::multimap<const Token*, const Token*> hidden_uses(std::string_view name,
                                                                      Tokens code) const;
  /// Whether another build may give a macro or a constant among the tokens another definition.
  [[nodiscard]] bool varies(Tokens tokens) const;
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
  void find_names_in_macros();

  std::deque<Source> headers_;
  std::set<const Token*> unseen_macros_;
  /// For each name, the macros that bring it in, with its token in their definitions.
  std::multimap<std::string_view, std::pair<std::string_view, const Token*>> in_macros_;
  /// The macros that have several definitions, or use one that has.
  std::set<std::string_view> varying_macros_;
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
/// Whether a name, or a macro that brings it in, may be written where the compiler has not seen it.
bool may_write_unseen(const HostFile& file, std::string_view name, const Token& use);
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
