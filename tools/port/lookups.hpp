#pragma once

#include "host_file.hpp"

namespace gantry::port {

/// The names that `cuModuleGetFunction` is given for each handle.
class Lookups {
 public:
  explicit Lookups(const HostFile& file) : file_(file) {}

  /// Every kernel that the handle may be when the statement starts, or with null at any time; none
  /// if that is unknown.
  std::set<std::string> names_for(Tokens handle, const Statement* statement);

 private:
  /// A place where a handle may change, with the names that it gets there; none if it is no
  /// look-up.
  using Changes = std::vector<std::pair<const Token*, std::set<std::string>>>;

  const Changes& changes_to(const Token& name, const Variable* local);
  [[nodiscard]] bool always_precedes(const Token& change, const Statement& statement) const;
  [[nodiscard]] std::set<std::string> names_in(Tokens argument) const;

  const HostFile& file_;
  std::map<std::pair<std::string_view, const Variable*>, Changes> changes_;
};

}  // namespace gantry::port
