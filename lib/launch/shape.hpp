#pragma once

#include <array>
#include <climits>

#include "launch/function_state.hpp"

// The rules for a launch's configuration.
namespace gantry::detail {

using Triple = std::array<unsigned, 3>;

inline std::uint64_t product(const Triple& size) {
  return std::uint64_t{size[0]} * size[1] * size[2];
}

/// A kernel must be opted in to a cluster of more blocks than this.
inline constexpr unsigned portable_cluster = 8;

// Every GPU since 2012 has these limits. As constants, they cost the quick path less.
inline constexpr Triple usual_grid{INT_MAX, 65535, 65535};
inline constexpr Triple usual_block{1024, 1024, 64};

/// False for every shape that is wrong, and for a few that are right.
inline bool is_common_shape(const FunctionState& function, const Dim3& grid, const Dim3& block,
                            std::size_t shared_bytes) {
  const std::uint64_t layer = std::uint64_t{block.x} * block.y;
  // Less one, a 0 wraps round to the largest number.
  return grid.x - 1 < usual_grid[0] && ((grid.y - 1) | (grid.z - 1)) < usual_grid[1] &&
         layer <= usual_block[0] && block.z <= usual_block[2] &&
         (layer * block.z) - 1 < function.fast_path.max_threads &&
         shared_bytes <= function.dynamic_shared_limit.load(std::memory_order_acquire);
}

/// Fills in the block, and opts the kernel in to what needs that. False if the grid is empty.
/// Throws `ArgumentError` for a configuration that cannot be right.
bool resolve_shape(const FunctionState& function, StreamRef stream, LaunchConfig& config,
                   Where where);

/// A grid that has been settled, in the driver's unit: clusters if the kernel has `__block_size__`.
inline Dim3 driver_grid(const FunctionState& function, const Dim3& blocks) {
  const KernelInfo& kernel = *function.evidence.kernel;
  if (!kernel.grid_counts_clusters || !kernel.cluster) return blocks;
  const Triple& cluster = *kernel.cluster;
  return {blocks.x / cluster[0], blocks.y / cluster[1], blocks.z / cluster[2]};
}

/// A configuration as the driver takes it. Its attributes point into it.
class DriverConfig : public CUlaunchConfig {
 public:
  DriverConfig(const LaunchConfig& config, CUstream stream);
  DriverConfig(const DriverConfig&) = delete;
  DriverConfig& operator=(const DriverConfig&) = delete;
  ~DriverConfig() = default;

 private:
  CUlaunchAttribute attributes_[4];
};

}  // namespace gantry::detail
