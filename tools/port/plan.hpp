#pragma once

#include "analysis/arguments.hpp"
#include "rewrite/edits.hpp"

namespace gantry::port {

/// What became of one launch.
struct Outcome {
  std::size_t offset;
  std::string_view form;  ///< "list", "typed", "buffer", "table" or "deleted"; empty if it is left
  std::string note;       ///< why it is left, or what would give a shorter form
};

struct Plan {
  Edits edits;
  std::vector<Outcome> outcomes = {};
  std::vector<Diagnostic> remarks = {};  ///< on other calls
};

/// Legacy calls that only a toolkit from before `cuLaunchKernel` compiles.
struct Fallbacks {
  std::vector<Range> text;            ///< with the directives around it, in order
  std::vector<std::size_t> launches;  ///< their offsets
};

/// Chooses the shortest form that keeps each launch the same and gives no new error.
Plan make_plan(const HostFile& file, const Fallbacks& fallbacks,
               const std::optional<Kernels>& kernels, bool is_typed);

// What else in a file is written for a toolkit of the past, in toolkit.cpp.

Fallbacks find_fallbacks(const TranslationUnit& unit);
/// Gives `cuCtxCreate` the parameter that CUDA 13 added, and remarks on other calls that have
/// changed. Without a spelling for `null`, it only remarks.
void update_driver_calls(const HostFile& file, std::string_view null, Plan& plan);

}  // namespace gantry::port
