#pragma once

#include "analysis/arguments.hpp"
#include "rewrite/edits.hpp"

namespace gantry::port {

/// Replaces setters, and removes what that leaves unused.
class Rewriter {
 public:
  Rewriter(const HostFile& host, Edits& into);

  /// Adds a statement to those that take a setter's place.
  void add(const Setter& setter, std::string statement);
  /// Removes a setter, and the check of its result.
  void remove(const Setter& setter);
  /// The text of tokens that are written again elsewhere, and so keep their variables in use.
  std::string copy(Tokens tokens);
  /// A name that nothing in the function has, nor any macro.
  std::string fresh_name(const Node& function, const std::string& wanted);
  /// `type name`, with a pointer's star where this file puts it.
  [[nodiscard]] std::string declaration(std::string_view type, std::string_view name) const;
  /// Writes the setters' replacements, and removes dead variables and helpers.
  void finish();

  const HostFile& file;
  Edits& edits;
  std::string null;                ///< as this file spells it
  std::set<std::string> includes;  ///< that the new code needs

 private:
  [[nodiscard]] bool is_result_read_later(const Setter& setter) const;
  void drop(const Node& code);
  [[nodiscard]] bool is_live(const Token* token) const {
    return !dropped_.contains(token) || copied_.contains(token);
  }

  // In dead_code.cpp.
  void remove_dead_code();
  bool remove_if_dead(const Variable& variable);
  void remove_if_unused(std::string_view helper, Tokens definition);

  bool has_star_by_type_;
  std::map<const Node*, Setter> removed_;  ///< by their statements
  std::map<const Node*, std::vector<std::string>> replacements_;
  std::set<const Token*> dropped_;
  std::set<const Token*> copied_;
  std::set<const Variable*> suspects_;  ///< dropped text named them
  std::map<std::pair<const Node*, std::string>, int> name_counts_;
};

// The forms that keep a site's state in its own function, in local_forms.cpp.

/// Writes `void* args[]`, or with `typed_kernel` a call of `gantry::try_launch`.
void write_list(Rewriter& rewriter, const Site& site, const std::vector<Value>& arguments,
                const KernelParameters* typed_kernel);
void write_buffer(Rewriter& rewriter, const Site& site);

/// In table_form.cpp. Renames the calls, and adds the functions that they then name.
void write_table(const HostFile& file, const Group& calls, Edits& edits);

}  // namespace gantry::port
