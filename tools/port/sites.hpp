#pragma once

#include <bitset>

#include "host_file.hpp"

namespace gantry::port {

/// The most bytes of parameters that any kernel takes.
constexpr std::size_t largest_parameters = 32764;

/// Any legacy call but a launch.
struct Setter {
  [[nodiscard]] const Statement& statement() const { return *checked.statement; }

  const Call* call;
  CheckedCall checked;
  bool always_runs = false;
};

/// Where a site puts its parameters.
struct Layout {
  struct Piece {
    Range bytes;
    const Setter* setter;
  };

  std::vector<Piece> pieces = {};  ///< in the order of their offsets
  std::size_t size = 0;
  std::bitset<largest_parameters> always_set = {};  ///< with what is skipped to align
  std::bitset<largest_parameters> ever_set = {};
  bool has_gaps = true;   ///< a launch may pass bytes that the site has not set
  bool is_fixed = false;  ///< each setter is a piece, of the same bytes at every launch
  /// Whether the numbers are the true ones. Otherwise they leave out some padding, or count setters
  /// that may not run.
  bool is_exact = false;
};

/// Some launches of one function, with their setters. Unless there is an obstacle, they
/// set all that those launches use, and nothing that another does.
struct Site {
  /// Whether the statement runs before each of the launches, on every path and in every build.
  [[nodiscard]] bool always_runs(const HostFile& file, const Statement& statement) const;
  /// What may run between a statement and a launch that follows it.
  [[nodiscard]] Tokens code_after(const Statement& statement) const;
  /// The setter of the size, the shape or the shared memory; null if there is none.
  [[nodiscard]] const Setter* setter_of(CallKind kind) const;

  std::vector<const Call*> calls = {};
  /// Why only the running program can tell what the launches use. If it is not empty, the members
  /// after `kernel_names` mean nothing.
  std::string obstacle = {};
  std::set<std::string> kernel_names = {};  ///< that the handle was looked up by; empty if unknown
  std::vector<Setter> setters = {};
  std::vector<const Call*> launches = {};
  std::vector<Tokens> handlers = {};  ///< of its setters' failures
  const Statement* last_launch = nullptr;
  Tokens extent = {};  ///< from the first call's statement to the end of any loop around the last
  Layout layout = {};
};

/// Divides up all of the file's legacy calls. Throws an `Obstacle` if one is in no statement.
std::deque<Site> find_sites(const HostFile& file);

/// In layout.cpp.
Layout layout_of(const HostFile& file, const Site& site);
/// The `cuParamSetv` that passes all of a site's bytes at once; null if there is none.
const Setter* whole_buffer_of(const HostFile& file, const Site& site);

/// In lookups.cpp. Fills in each site's `kernel_names`.
void find_kernel_names(const HostFile& file, std::deque<Site>& sites);

/// In blockers.cpp. Throws an `Obstacle` if no form could keep the file's launches the same, as
/// when code that is not being ported may set or use their state.
void require_portable(const HostFile& file);

}  // namespace gantry::port
