#pragma once

#include <set>
#include <string>
#include <string_view>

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

 private:
  std::set<std::string> taken_;
};

}  // namespace gantry::program
