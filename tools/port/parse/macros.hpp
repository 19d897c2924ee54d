#pragma once

#include <deque>
#include <map>

#include "parse/source.hpp"

namespace gantry::port {

struct Macro {
  Tokens whole;  ///< from the `#`
  Tokens parameters;
  Tokens body;
};

/// What the file and the project's headers define, in every branch of an `#if`.
struct Macros {
  explicit Macros(const std::deque<Source>& sources);

  /// Whether another build may expand one of the tokens to something else.
  [[nodiscard]] bool vary(Tokens tokens) const;

  std::multimap<std::string_view, Macro, std::less<>> by_name;
  std::set<std::string_view> free_names;  ///< that may be those of their users' variables
  /// The macros that have another definition in skipped text, or that use one which has. Error
  /// checks that differ only in what they do on a failure are not among them.
  std::set<std::string_view> varying;
  std::set<std::string_view> legacy;        ///< those that make legacy calls, or use one that does
  std::set<std::string_view> header_calls;  ///< the legacy functions that the headers' macros call
};

}  // namespace gantry::port
