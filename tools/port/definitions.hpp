#pragma once

#include <map>
#include <ranges>

#include "source.hpp"

namespace gantry::port {

/// A function with a body, or a macro.
struct Definition {
  std::string_view name;
  std::vector<std::string_view> parameters;
  std::vector<Tokens> declarations;  ///< of the parameters
  Tokens body;                       ///< a function's has its braces
  Tokens whole;                      ///< a macro's starts at the `#`
  bool is_macro;
  bool is_in_header;
};

/// What the file and the project's headers define, in any branch.
class Definitions {
 public:
  void add(const Source& source, bool is_header);

  [[nodiscard]] auto named(std::string_view name) const {
    const auto [first, last] = by_name.equal_range(name);
    return std::views::values(std::ranges::subrange{first, last});
  }
  [[nodiscard]] bool has(std::string_view name) const { return by_name.contains(name); }
  [[nodiscard]] bool has_macro(std::string_view name) const;

  /// The function of the file whose body has a token; null if there is none.
  [[nodiscard]] const Definition* function_around(const Token* token) const;

  std::multimap<std::string_view, Definition> by_name;

 private:
  void add_macro(Tokens directive, bool is_header);
  bool add_function(Tokens head, bool is_header);

  std::vector<const Definition*> own_functions_;  ///< in order
};

}  // namespace gantry::port
