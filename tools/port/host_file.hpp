#pragma once

#include <deque>

#include "calls.hpp"
#include "constants.hpp"
#include "definitions.hpp"
#include "flags.hpp"
#include "statements.hpp"

namespace gantry::port {

/// All that is known of the file being ported.
class HostFile {
 public:
  /// The text in `ignored` is taken not to be there.
  HostFile(std::string file_path, const Flags& compiler_flags, const TranslationUnit& parsed,
           const std::vector<Range>& ignored);

  /// Those of the function that has the token. Throws if none has.
  [[nodiscard]] const Statements& statements_around(const Token& token) const;
  [[nodiscard]] const Statement& statement_of(const Token& token) const {
    return statements_around(token).around(&token);
  }

  /// As in "cuParamSeti on line 12".
  [[nodiscard]] std::string place_of(const Token& token) const;

  /// The tokens of the code that a range of the file has.
  [[nodiscard]] Tokens tokens_in(Range range) const {
    return {source.token_from(range.begin), source.token_from(range.end)};
  }

  /// Whether a missing header may define a macro that is used among the tokens.
  [[nodiscard]] bool has_unseen_macro(Tokens tokens) const;

  [[nodiscard]] bool is_header() const;
  /// Whether the file itself includes one of these, outside any `#if`.
  [[nodiscard]] bool includes(std::initializer_list<std::string_view> headers) const;

  std::string path;
  const Flags& flags;
  const TranslationUnit& unit;
  Source source;
  Semantics semantics;
  Constants constants;
  Definitions definitions;
  std::vector<Call> calls;
  /// The functions and macros that make legacy calls, directly or through others.
  std::set<std::string_view> legacy_callers;

 private:
  HostFile(std::string file_path, const Flags& compiler_flags, const TranslationUnit& parsed,
           const std::vector<Range>& ignored, TranslationUnit::Lexed lexed);
  void find_legacy_callers();

  std::deque<Source> headers_;
  std::vector<const Token*> unseen_macros_;  ///< in order
  mutable std::map<const Definition*, Statements> statements_;
};

}  // namespace gantry::port
