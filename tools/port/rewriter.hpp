#pragma once

#include "arguments.hpp"
#include "edits.hpp"

namespace gantry::port {

/// Replaces setters, and removes what that leaves unused.
class Rewriter {
 public:
  Rewriter(const HostFile& host, Edits& into);

  /// Puts statements in place of a setter's, and removes the check of its result.
  void replace(const Setter& setter, std::vector<std::string> statements);
  /// The text of tokens that are written again elsewhere, and so keep their variables in use.
  std::string copy(Tokens tokens);
  /// A name that nothing in the token's function has, nor any macro.
  std::string fresh_name(const Token& token, const std::string& wanted);
  /// `type name`, with a pointer's star where this file puts it.
  [[nodiscard]] std::string declaration(std::string_view type, std::string_view name) const;
  /// Writes the setters' replacements, and removes dead variables and helpers.
  void finish();

  const HostFile& file;
  Edits& edits;
  std::string null;  ///< as this file spells it

 private:
  void write(const CheckedCall& call, std::vector<std::string> statements);
  [[nodiscard]] bool is_result_read_later(const CheckedCall& call) const;
  void drop(Tokens tokens);
  [[nodiscard]] bool is_live(const Token* token) const {
    return !dropped_.contains(token) || copied_.contains(token);
  }

  // In dead_code.cpp.
  void remove_dead_code();
  bool remove_if_dead(const Variable& variable, std::set<std::string_view>& helpers);

  bool has_star_by_type_;
  std::map<const Statement*, std::pair<CheckedCall, std::vector<std::string>>> replacements_;
  std::set<const Token*> dropped_;
  std::set<const Token*> copied_;
  std::set<const Variable*> suspects_;  ///< dropped text named them
  std::map<std::pair<const Definition*, std::string>, int> name_counts_;
};

// The forms that keep a site's state in its own function, in local_forms.cpp.

/// Writes `void* args[]`, or with `typed_kernel` a call of `gantry::try_launch`. Returns false, and
/// writes nothing, if some value can be neither passed as it is nor kept in a variable.
bool write_list(Rewriter& rewriter, const Site& site, const std::vector<Value>& arguments,
                const KernelParameters* typed_kernel);
void write_buffer(Rewriter& rewriter, const Site& site);

/// In table_form.cpp. Renames the calls, and adds the functions that they then name.
void write_table(const HostFile& file, const std::vector<const Call*>& calls, Edits& edits);

}  // namespace gantry::port
