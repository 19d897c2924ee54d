#include "batch/schedule.hpp"

#include <algorithm>
#include <bit>

namespace gantry::detail {
namespace {

template <class Clock>
void raise_to(Clock& clock, const Clock& other) {
  for (std::size_t lane = 0; lane < clock.size(); ++lane)
    clock[lane] = std::max(clock[lane], other[lane]);
}

constexpr std::uint64_t odd_multiplier = 0x9e3779b97f4a7c15;

}  // namespace

void Scheduler::LatestUse::reset(std::size_t stretches) {
  leaves_ = std::bit_ceil(std::max<std::size_t>(stretches, 1));
  nodes_.assign(2 * leaves_, {});
}

// A range is a few whole nodes, whose ancestors are all on the paths up from its two ends. Ticks
// only grow, so marking is storing.
void Scheduler::LatestUse::mark(std::size_t first, std::size_t end, std::size_t lane,
                                std::uint32_t tick) {
  for (std::size_t left = first + leaves_, right = end + leaves_; left < right;
       left /= 2, right /= 2) {
    if (left % 2 != 0) nodes_[left++].all_of_it[lane] = tick;
    if (right % 2 != 0) nodes_[--right].all_of_it[lane] = tick;
  }
  for (std::size_t left = first + leaves_, right = end - 1 + leaves_; left != 0;
       left /= 2, right /= 2)
    nodes_[left].some_of_it[lane] = nodes_[right].some_of_it[lane] = tick;
}

void Scheduler::LatestUse::collect(std::size_t first, std::size_t end, Clock& into) const {
  const auto take_whole = [&](const Node& node) {
    raise_to(into, node.all_of_it);
    raise_to(into, node.some_of_it);
  };
  for (std::size_t left = first + leaves_, right = end + leaves_; left < right;
       left /= 2, right /= 2) {
    if (left % 2 != 0) take_whole(nodes_[left++]);
    if (right % 2 != 0) take_whole(nodes_[--right]);
  }
  for (std::size_t left = first + leaves_, right = end - 1 + leaves_; left != 0;
       left /= 2, right /= 2) {
    raise_to(into, nodes_[left].all_of_it);
    raise_to(into, nodes_[right].all_of_it);
  }
}

/// Puts the step in a lane, which it returns, and adds the edges that no other implies.
std::size_t Scheduler::place(std::uint32_t step, Clock needed, Schedule& schedule) {
  Clock finished{};
  for (const std::uint32_t tick : needed) {
    if (tick != 0) raise_to(finished, finished_[tick - 1]);
  }
  // A lane that it must wait for anyway costs nothing. Otherwise it takes the one idle for longest.
  auto lane = static_cast<std::size_t>(std::ranges::min_element(tails_) - tails_.begin());
  std::uint32_t latest_free = 0;
  for (std::size_t other = 0; other < lanes; ++other) {
    if (finished[other] != tails_[other] || tails_[other] <= latest_free) continue;
    latest_free = tails_[other];
    lane = other;
  }
  needed[lane] = tails_[lane];
  if (tails_[lane] != 0) raise_to(finished, finished_[tails_[lane] - 1]);

  for (std::size_t from = 0; from < lanes; ++from) {
    if (needed[from] == 0) continue;
    const bool is_implied = std::ranges::any_of(needed, [&](std::uint32_t tick) {
      return tick > needed[from] && finished_[tick - 1][from] >= needed[from];
    });
    if (!is_implied) schedule.edges.push_back({needed[from] - 1, step});
  }
  finished[lane] = tails_[lane] = step + 1;
  finished_.push_back(finished);
  return lane;
}

void Scheduler::compute(std::span<const MemoryAccess> accesses, std::size_t steps,
                        Schedule& schedule) {
  addresses_.clear();
  for (const MemoryAccess& access : accesses)
    addresses_.insert(addresses_.end(), {access.begin, access.end});
  std::ranges::sort(addresses_);
  addresses_.erase(std::ranges::unique(addresses_).begin(), addresses_.end());
  const auto stretch = [&](std::uint64_t address) {
    return static_cast<std::size_t>(std::ranges::lower_bound(addresses_, address) -
                                    addresses_.begin());
  };
  reads_.reset(addresses_.size());
  writes_.reset(addresses_.size());
  tails_ = {};
  finished_.clear();
  schedule.edges.clear();

  for (std::uint32_t step = 0; step < steps; ++step) {
    std::size_t count = 0;
    while (count < accesses.size() && accesses[count].step == step) ++count;
    Clock needed{};
    for (const MemoryAccess& access : accesses.first(count)) {
      const std::size_t first = stretch(access.begin);
      const std::size_t end = stretch(access.end);
      writes_.collect(first, end, needed);
      if (access.is_write) reads_.collect(first, end, needed);
    }
    const std::size_t lane = place(step, needed, schedule);
    for (const MemoryAccess& access : accesses.first(count))
      (access.is_write ? writes_ : reads_)
          .mark(stretch(access.begin), stretch(access.end), lane, step + 1);
    accesses = accesses.subspan(count);
  }
  schedule.digest = 1;
  for (const auto [from, to] : schedule.edges)
    schedule.digest =
        std::rotl(schedule.digest ^ from ^ (std::uint64_t{to} << 32U), 23) * odd_multiplier;
}

const Scheduler::Schedule& Scheduler::schedule(std::span<const MemoryAccess> accesses,
                                               std::size_t steps) {
  std::uint64_t digest = 0;
  for (const MemoryAccess& access : accesses)
    digest = std::rotl(digest, 7) + access.begin + (3 * access.end);
  for (const CachedSchedule& known : remembered_) {
    if (known.digest == digest && known.steps == steps &&
        std::ranges::equal(known.accesses, accesses))
      return known.schedule;
  }
  CachedSchedule& fresh = remembered_[next_to_forget_++ % remembered_.size()];
  fresh.steps = 0;  // until it is whole
  compute(accesses, steps, fresh.schedule);
  fresh.accesses.assign(accesses.begin(), accesses.end());
  fresh.digest = digest;
  fresh.steps = steps;
  return fresh.schedule;
}

}  // namespace gantry::detail
