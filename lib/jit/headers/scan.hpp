#pragma once

#include <string>
#include <string_view>
#include <vector>

// CUDA source as a preprocessor that expands nothing and takes every branch would see it.

namespace gantry::detail {

struct Include {
  std::string name;
  bool quoted = false;
  /// Whether each place that it could be matters, as for `__has_include` and `#include_next`.
  bool is_search = false;
};

struct Scan {
  std::vector<Include> includes = {};
  bool has_computed_include = false;  ///< `#include MACRO`
  bool has_computed_search = false;   ///< `__has_include(MACRO)`
  bool has_time = false;              ///< `__TIME__` and its like
  std::size_t prologue = 0;           ///< no header is reached after this many characters

  // These three are filled only if asked for.
  std::vector<std::string_view> tokens = {};  ///< outside directives
  std::vector<std::string_view> macro_words = {};
  std::vector<std::string_view> other_directive_words = {};
};

/// Joins lines that end in a backslash, as `scan` needs.
std::string splice_lines(std::string source);

Scan scan(std::string_view source, bool with_tokens);

}  // namespace gantry::detail
