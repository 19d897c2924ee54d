#pragma once

#include <array>
#include <list>

#include "batch/graph.hpp"

namespace gantry::detail {

/// Decides which recordings get a graph. Building one costs about as much as two passes without,
/// so a shape must have come a few times first, and more often while graphs are going to waste.
class GraphCache {
 public:
  /// Null if the recording is better launched directly. A new graph has yet to be prepared.
  Graph* find(const ContextState& context, const Recording& recording);

  /// Drops the graph that `find` last returned.
  void drop_newest() { drop(graphs_.begin()); }

 private:
  static constexpr std::size_t most_graphs = 16;
  static constexpr unsigned least_patience = 3;
  static constexpr unsigned most_patience = 1024;
  static constexpr unsigned uses_that_pay = 16;

  struct Entry {
    explicit Entry(const ContextState& context) : graph(context) {}

    Graph graph;
    std::uint64_t uses = 0;
  };

  struct ShapeCount {
    std::uint64_t digest = 0;
    unsigned count = 0;
  };

  bool is_frequent(std::uint64_t digest);
  void drop(std::list<Entry>::iterator entry);

  std::list<Entry> graphs_;  ///< the last used first
  std::array<ShapeCount, 2 * most_graphs> sightings_{};
  std::size_t next_sighting_ = 0;
  unsigned patience_ = least_patience;
};

}  // namespace gantry::detail
