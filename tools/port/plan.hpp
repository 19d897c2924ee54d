#pragma once

#include "edits.hpp"
#include "kernels.hpp"
#include "toolkit.hpp"

namespace gantry::port {

/// What became of one launch.
struct Outcome {
  std::size_t offset;
  std::string_view form;   ///< "list", "typed", "buffer", "table" or "deleted"; empty if it is left
  std::string print_note;  ///< why it is left, or what would give a shorter form
};

struct Plan {
  Edits edits;
  std::vector<Outcome> outcomes = {};       ///< in order
  std::vector<CompilerError> remarks = {};  ///< on other calls
};

/// Chooses the shortest form that keeps each launch the same and gives no new error. `kernels` may
/// be null.
Plan make_plan(const HostFile& file, const Fallbacks& fallbacks, const Kernels* kernels,
               bool is_typed);

}  // namespace gantry::port
