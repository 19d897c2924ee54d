#pragma once

#include "edits.hpp"
#include "sites.hpp"

namespace gantry::port {

/// The edits of a file's sites, and the removal of what those leave unused.
class Rewriter {
 public:
  Rewriter(const HostFile& host, Edits& into);

  /// Puts statements in place of a setter's, and removes the check of its result.
  void replace(const Setter& setter, const std::vector<std::string>& statements);
  /// Puts the launch on `callee`, with the groups of arguments on one line if they fit.
  void replace(const Call& launch, std::string_view callee, const std::vector<std::string>& groups);

  /// The text of tokens that are written again elsewhere, and so keep their variables in use.
  std::string copy(Tokens tokens);
  /// A name that nothing in the token's function has, nor any macro.
  std::string fresh_name(const Token& token, const std::string& wanted);
  /// `type name`, with a pointer's star where this file puts it.
  [[nodiscard]] std::string declaration(std::string_view type, std::string_view name) const;
  /// The items after `start`, on as many lines as they need when that starts a line at `offset`.
  [[nodiscard]] std::string wrapped(std::size_t offset, std::string_view start,
                                    const std::vector<std::string>& items,
                                    std::string_view end) const;

  /// Writes the setters' replacements, and removes dead variables and helpers.
  void finish();

  const HostFile& file;
  Edits& edits;
  std::string null;  ///< as this file spells it

 private:
  struct Replacement {
    const Setter* setter;
    std::vector<std::string> statements;
  };

  void write(const Replacement& replacement);
  [[nodiscard]] bool is_result_read_later(const CheckedCall& call) const;
  [[nodiscard]] bool holds_success(const CheckedCall& call) const;
  void drop(Tokens tokens);
  [[nodiscard]] bool is_live(const Token* token) const;
  bool remove_if_dead(const Variable& variable);
  void remove_declarators(const Statement& declaration);
  void remove_unused_helpers();

  bool has_star_by_type_;
  std::vector<Replacement> replacements_;
  std::map<const Statement*, const Setter*> replaced_;
  const CheckedCall* last_success_ = nullptr;
  std::set<const Token*> dropped_;
  std::set<const Token*> copied_;
  std::set<const Variable*> suspects_;  ///< dropped text named them
  std::set<const Variable*> dead_;
  std::set<const Variable*> still_assigned_;
  std::set<std::string_view> helpers_;  ///< macros and functions that dropped arithmetic used
  std::map<std::pair<const Statements*, std::string>, int> name_counts_;
};

}  // namespace gantry::port
