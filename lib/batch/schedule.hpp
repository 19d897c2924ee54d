#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "batch/access.hpp"

namespace gantry::detail {

/// The step `to` starts when the step `from` has finished.
struct Edge {
  std::uint32_t from;
  std::uint32_t to;

  friend bool operator==(const Edge&, const Edge&) = default;
};

/// Finds the edges of a concurrent batch.
///
/// Steps are dealt to lanes, as work is to streams by hand, since a graph that is wider runs no
/// faster than a chain. What a step must wait for is then one step in each lane, and a segment tree
/// over the addresses gives those in logarithmic time. Nothing is allocated once it has warmed up.
class Scheduler {
 public:
  static constexpr std::size_t lanes = 8;

  struct Schedule {
    std::vector<Edge> edges;  ///< in the order of `to`
    std::uint64_t digest = 0;
  };

  /// `accesses` are in the order of their steps. The result is good until the next call.
  const Schedule& schedule(std::span<const MemoryAccess> accesses, std::size_t steps);

 private:
  /// For each lane, the number of a step in it, plus one; 0 for none.
  using Clock = std::array<std::uint32_t, lanes>;

  /// The latest step of each lane that has touched each stretch between two of the addresses.
  class LatestUse {
   public:
    void reset(std::size_t stretches);
    void mark(std::size_t first, std::size_t end, std::size_t lane, std::uint32_t tick);
    void collect(std::size_t first, std::size_t end, Clock& into) const;

   private:
    struct Node {
      Clock all_of_it;
      Clock some_of_it;
    };

    std::size_t leaves_ = 0;
    std::vector<Node> nodes_;
  };

  /// Loops come back to the same buffers, so the last few schedules are kept.
  struct CachedSchedule {
    std::vector<MemoryAccess> accesses;
    std::size_t steps = 0;
    std::uint64_t digest = 0;
    Schedule schedule;
  };

  void compute(std::span<const MemoryAccess> accesses, std::size_t steps, Schedule& schedule);
  std::size_t place(std::uint32_t step, Clock needed, Schedule& schedule);

  std::array<CachedSchedule, 8> remembered_;
  std::size_t next_to_forget_ = 0;
  std::vector<std::uint64_t> addresses_;
  LatestUse reads_;
  LatestUse writes_;
  Clock tails_{};
  std::vector<Clock> finished_;  ///< for each step: it, and all that is over before it starts
};

}  // namespace gantry::detail
