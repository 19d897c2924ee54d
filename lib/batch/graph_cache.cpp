#include "batch/graph_cache.hpp"

#include <algorithm>

namespace gantry::detail {

bool GraphCache::is_frequent(std::uint64_t digest) {
  auto* seen = std::ranges::find(sightings_, digest, &ShapeCount::digest);
  if (seen == sightings_.end()) {
    seen = &sightings_[next_sighting_++ % sightings_.size()];
    *seen = {digest};
  }
  if (++seen->count < patience_) return false;
  seen->count = 0;
  return true;
}

void GraphCache::drop(std::list<Entry>::iterator entry) {
  if (entry->uses < uses_that_pay) patience_ = std::min(patience_ * 2, most_patience);
  graphs_.erase(entry);
}

Graph* GraphCache::find(const ContextState& context, const Recording& recording) {
  const auto found = std::ranges::find_if(
      graphs_, [&](const Entry& entry) { return entry.graph.has_forms_of(recording); });
  if (found != graphs_.end() && !found->graph.is_stale()) {
    if (++found->uses == uses_that_pay) patience_ = std::max(patience_ / 2, least_patience);
    graphs_.splice(graphs_.begin(), graphs_, found);
    return &found->graph;
  }
  if (found != graphs_.end()) drop(found);
  if (!is_frequent(recording.digest)) return nullptr;
  if (graphs_.size() == most_graphs) drop(std::prev(graphs_.end()));
  return &graphs_.emplace_front(context).graph;
}

}  // namespace gantry::detail
