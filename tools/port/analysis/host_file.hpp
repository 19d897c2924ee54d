#pragma once

#include "analysis/syntax_tree.hpp"
#include "parse/calls.hpp"
#include "parse/flags.hpp"

namespace gantry::port {

/// All that is known of the file being ported.
struct HostFile {
  /// The text in `ignored` is taken not to be there.
  HostFile(std::string file_path, const Flags& compiler_flags, const TranslationUnit& parsed,
           const std::vector<Range>& ignored);

  /// Null for a header of the system's.
  [[nodiscard]] const Source* source_of(CXFile file) const;
  [[nodiscard]] bool has_call(CallKind kind) const;

  std::string path;
  const Flags& flags;
  const TranslationUnit& unit;
  std::deque<Source> sources;  ///< the file, and then the project's headers
  const Source& source;
  Macros macros;
  SyntaxTree tree;
  std::vector<Call> calls;
  std::vector<const Token*> macro_calls;  ///< the uses of macros that make legacy calls
};

/// In propagation.cpp. Fills in the values and definitions of the functions' nodes.
void propagate_constants(const HostFile& file, const std::set<Node*>& functions);

/// In lookups.cpp. Fills in the calls' `kernel_names`.
void find_kernel_names(HostFile& file);

/// In blockers.cpp. Throws an `Obstacle` if no form could keep the file's launches the same, as
/// when code that is not being ported may set or use their state.
void require_portable(const HostFile& file);

}  // namespace gantry::port
