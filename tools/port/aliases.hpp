#pragma once

#include "calls.hpp"

namespace gantry::port {

/// Which variables, fields and parameters may hold the same CUfunction, as far as the file shows.
class Aliases {
 public:
  explicit Aliases(const Syntax& syntax);

  /// The same for all that may hold what `root` does.
  [[nodiscard]] std::string family_of(std::string root) const;

  /// Whether this file looks the family's functions up. If not, they may be any others.
  [[nodiscard]] bool is_looked_up(const std::string& family) const {
    return !kernels_of(family).empty();
  }

  /// The names that it looks up; an empty one for each that is no literal.
  [[nodiscard]] std::set<std::string> kernels_of(const std::string& family) const;

  /// In how many places it is given a value.
  [[nodiscard]] std::size_t writes_to(const std::string& root) const { return writes_.count(root); }

 private:
  void note(const Node& node, const Node& top, const Syntax& syntax);
  void note_flow(const std::string& to, const Node& from);
  void unite(const std::string& a, const std::string& b);

  std::map<std::string, std::string> parents_;
  std::multimap<std::string, std::string> lookups_;
  std::multiset<std::string> writes_;
};

}  // namespace gantry::port
