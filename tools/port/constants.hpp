#pragma once

#include "semantics.hpp"

namespace gantry::port {

/// Constant propagation through local integers, which tells the offsets that setters are given.
class Constants {
 public:
  Constants(const TranslationUnit& unit, const Semantics& semantics);

  /// The value that a call's argument always has, with these flags.
  [[nodiscard]] std::optional<std::int64_t> of_argument(Tokens argument) const;

  /// The variable that a statement assigns, if it does nothing else. It may be the use
  /// of a macro.
  [[nodiscard]] const Variable* computed_by(const Token& statement_start) const;

 private:
  using Number = std::optional<std::int64_t>;
  using Arguments = std::map<std::string, Number>;

  void run(CXCursor cursor);
  void run_block(CXCursor block);
  void run_branches(CXCursor cursor, bool repeats);
  void assign(CXCursor cursor, const Variable& target);
  [[nodiscard]] const Variable* target_of(CXCursor cursor) const;
  [[nodiscard]] const Variable* only_target_of(CXCursor statement) const;
  void collect_targets(CXCursor cursor, std::set<const Variable*>& targets) const;
  /// `arguments` are those of the function being called; null outside a call.
  [[nodiscard]] Number evaluate(CXCursor cursor, const Arguments* arguments = nullptr) const;
  [[nodiscard]] Number evaluate_call(CXCursor call) const;

  const Semantics& semantics_;
  std::map<const Variable*, std::int64_t> values_;
  std::map<Range, Number> arguments_;
  std::map<std::size_t, const Variable*> statements_;
};

}  // namespace gantry::port
