#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// Text from a file, made safe to stand in generated C++.
namespace gantry::program {

std::string string_literal(std::string_view bytes);

/// For after `//`.
std::string comment_text(std::string_view bytes);

/// Whether it is an ASCII identifier that is no keyword and no common macro.
bool is_usable_name(std::string_view word);

/// Whether it is only names, numbers, and the punctuation that a template's arguments have.
bool is_plain_type_name(std::string_view name);

/// Makes identifiers that are unique in one scope.
class Scope {
 public:
  Scope(std::initializer_list<std::string> reserved = {}) : taken_(reserved) {}

  /// `ns_k_float` for `ns::k<float>`.
  std::string claim(std::string_view wanted);

  /// The same for several, where each that is usable as it is keeps its spelling. An empty name
  /// stays empty.
  std::vector<std::string> claim_all(const std::vector<std::string_view>& wanted);

  [[nodiscard]] bool has(const std::string& name) const { return taken_.contains(name); }

 private:
  std::set<std::string> taken_;
  std::map<std::string, std::size_t> repeats_;
};

/// Qualifies with `scope` each bare name in a type that one in `hiding` would hide.
std::string with_scope(std::string_view type, const Scope& hiding, std::string_view scope);

}  // namespace gantry::program
