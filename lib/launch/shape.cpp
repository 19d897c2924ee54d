#include "launch/shape.hpp"

#include <algorithm>
#include <mutex>

#include "detail/format.hpp"
#include "driver/operation.hpp"
#include "driver/warning.hpp"

namespace gantry::detail {
namespace {

Triple triple(const Dim3& size) { return {size.x, size.y, size.z}; }

std::string shape_text(const Triple& size) {
  return str_format("{} x {} x {}", size[0], size[1], size[2]);
}

std::string place_of(const ContextState& context) {
  if (!context.is_green()) return context.device_text;
  return str_format("a green context with {} of {}",
                    counted(context.limits.multiprocessors, "multiprocessor"), context.device_text);
}

std::string extent_error(std::string_view what, const Triple& size, const Triple& limit,
                         const ContextState& context) {
  for (std::size_t i = 0; i < size.size(); ++i) {
    if (size[i] != 0 && size[i] <= limit[i]) continue;
    return str_format("{}.{} is {}, and {} allows 1 to {}", what, "xyz"[i], size[i],
                      context.device_text, limit[i]);
  }
  return "";
}

std::string reason_for_thread_limit(const FunctionState& function) {
  const auto& declared = function.evidence.kernel->max_block;
  if (declared && product(*declared) <= function.max_threads) {
    return "its .maxntid, from __launch_bounds__";
  }
  if (function.max_threads >= function.context.limits.threads) {
    return "the most on " + function.context.device_text;
  }
  // The driver does not tell a borrowed function's bounds.
  return str_format("it uses {} registers a thread{}", function.registers,
                    function.evidence.address_size ? "" : ", and may have __launch_bounds__");
}

std::string divisibility_error(const FunctionState& function, const Triple& grid,
                               const Triple& cluster) {
  const KernelInfo& kernel = *function.evidence.kernel;
  for (std::size_t i = 0; i < grid.size(); ++i) {
    if (cluster[i] == 0 || grid[i] % cluster[i] == 0) continue;
    return str_format("grid.{} is {}, which is no multiple of the {}cluster of {}", "xyz"[i],
                      grid[i], kernel.cluster ? "kernel's " : "", shape_text(cluster));
  }
  return "";
}

/// Why the kernel cannot be launched in this shape; empty if it can.
std::string shape_error(const FunctionState& function, const Triple& grid, const Triple& block) {
  const ContextState& context = function.context;
  const auto& required = function.evidence.kernel->required_block;
  if (block == Triple{} && !function.evidence.address_size)
    return "no block size was given, and no .reqntid is known to take it from";
  if (block == Triple{})
    return "no block size was given, and the kernel has no .reqntid to take it from";
  if (required && block != *required) {
    return str_format(
        "the block is {}, but the kernel's .reqntid requires {}; omit the block to get that",
        shape_text(block), shape_text(*required));
  }
  std::string reason = extent_error("grid", grid, context.limits.grid, context);
  if (reason.empty()) reason = extent_error("block", block, context.limits.block, context);
  if (!reason.empty()) return reason;
  if (product(block) > function.max_threads) {
    return str_format("a block of {} has {} threads, and the kernel allows {} ({})",
                      shape_text(block), product(block), function.max_threads,
                      reason_for_thread_limit(function));
  }
  const auto& cluster = function.evidence.kernel->cluster;
  return cluster ? divisibility_error(function, grid, *cluster) : "";
}

/// The opt-in belongs to the CUfunction, which other threads and handles share: it must only rise.
void opt_in_shared_memory(const FunctionState& function, std::size_t bytes, Where where) {
  const ContextState& context = function.context;
  if (bytes > context.limits.shared_bytes - function.static_shared_bytes) {
    throw ArgumentError(
        str_format("{}: {} bytes of dynamic shared memory and {} of static are more than "
                   "the {} that a block can have on {}",
                   function.name, bytes, function.static_shared_bytes, context.limits.shared_bytes,
                   context.device_text),
        where);
  }
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  const Operation call{context, "raising the shared memory limit of", function.name, where};
  constexpr auto attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  int limit = 0;
  call(call.api.cuFuncGetAttribute, &limit, attribute, function.native);
  if (static_cast<std::size_t>(limit) < bytes) {
    limit = static_cast<int>(bytes);
    call(call.api.cuFuncSetAttribute, function.native, attribute, limit);
  }
  function.dynamic_shared_limit = static_cast<std::size_t>(limit);
}

/// The block that the kernel gets, or why it can have none such.
Triple resolve_block(const FunctionState& function, const Dim3& grid, const Dim3& given,
                     std::size_t shared_bytes, Where where) {
  Triple block = triple(given);
  if (block == Triple{}) block = function.evidence.kernel->required_block.value_or(block);
  if (const std::string reason = shape_error(function, triple(grid), block); !reason.empty()) {
    throw ArgumentError(str_format("{}: {}", function.name, reason), where);
  }
  if (shared_bytes > function.dynamic_shared_limit)
    opt_in_shared_memory(function, shared_bytes, where);
  return block;
}

/// The context whose multiprocessors the launch will run on.
Context context_for_launch(const FunctionState& function, StreamRef stream, Where where) {
  const Operation call{function.context, "launching", function.name, where};
  // A stream that it does not own is refused by the launch.
  return call.context_of(call.owns(stream) ? stream : StreamRef{nullptr});
}

/// The launch's cluster or else the kernel's; all 0 if there is neither.
Triple cluster_of(const FunctionState& function, const LaunchConfig& config) {
  return function.evidence.kernel->cluster.value_or(triple(config.cluster));
}

void allow_large_clusters(const Operation& call, const FunctionState& function) {
  if (function.allows_large_clusters) return;
  call(call.api.cuFuncSetAttribute, function.native,
       CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  function.allows_large_clusters = true;
}

/// Of a shape that has been checked. The count is in blocks.
unsigned count_resident(const FunctionState& function, const ContextState& context,
                        const LaunchConfig& config, Where where) {
  const Operation call{context, "finding the occupancy of", function.name, where};
  const Triple cluster = cluster_of(function, config);
  int count = 0;
  if (cluster == Triple{}) {
    call(call.api.cuOccupancyMaxActiveBlocksPerMultiprocessor, &count, function.native,
         static_cast<int>(product(triple(config.block))), config.shared_bytes);
    return static_cast<unsigned>(count) * context.limits.multiprocessors;
  }
  if (product(cluster) > portable_cluster) allow_large_clusters(call, function);
  const Dim3 one{cluster[0], cluster[1], cluster[2]};
  const DriverConfig clustered{{one, config.block, config.shared_bytes, one}, nullptr};
  call(call.api.cuOccupancyMaxActiveClusters, &count, function.native, &clustered);
  return static_cast<unsigned>(count) * static_cast<unsigned>(product(cluster));
}

/// Why the cluster that a launch gives cannot be right; empty if it can.
std::string cluster_error(const FunctionState& function, const LaunchConfig& config) {
  const ContextState& context = function.context;
  const KernelInfo& kernel = *function.evidence.kernel;
  const Triple cluster = triple(config.cluster);
  if (cluster == Triple{}) {
    return kernel.needs_cluster && !kernel.cluster
               ? "the kernel's .explicitcluster, from __cluster_dims__(), requires a cluster, and "
                 "none was given"
               : "";
  }
  if (!context.limits.has_clusters)
    return str_format("clusters take sm_90 or later, and {} is {}", context.device_text,
                      context.arch.name());
  if (kernel.cluster && cluster != *kernel.cluster) {
    return str_format("the cluster is {}, but the kernel declares {}; omit the cluster to get that",
                      shape_text(cluster), shape_text(*kernel.cluster));
  }
  if (std::ranges::count(cluster, 0U) != 0)
    return str_format("the cluster is {}, which has no block", shape_text(cluster));
  if (kernel.max_cluster_blocks && product(cluster) > *kernel.max_cluster_blocks) {
    return str_format(
        "a cluster of {} has {} blocks, and the kernel allows {} (its .maxclusterrank, "
        "from __launch_bounds__)",
        shape_text(cluster), product(cluster), *kernel.max_cluster_blocks);
  }
  return divisibility_error(function, triple(config.grid), cluster);
}

/// Opts the kernel in to a cluster above the portable size, if the context has room for it.
std::string cluster_size_error(const FunctionState& function, const ContextState& context,
                               const LaunchConfig& config, Where where) {
  const Operation call{context, "allowing large clusters for", function.name, where};
  allow_large_clusters(call, function);
  const KernelInfo& kernel = *function.evidence.kernel;
  const Triple cluster = cluster_of(function, config);
  // The driver wants some cluster for a kernel that needs one, and does not mind which.
  const Dim3 any = kernel.needs_cluster && !kernel.cluster ? Dim3{} : Dim3{0U, 0U, 0U};
  const DriverConfig query{{config.grid, config.block, config.shared_bytes, any}, nullptr};
  int largest = 0;
  call(call.api.cuOccupancyMaxPotentialClusterSize, &largest, function.native, &query);
  if (std::cmp_less_equal(product(cluster), largest)) return "";
  return str_format("a cluster of {} has {} blocks, and {} allows this kernel {}",
                    shape_text(cluster), product(cluster), place_of(context), largest);
}

std::string cooperative_launch_error(const FunctionState& function, const ContextState& context,
                                     const LaunchConfig& config, Where where) {
  if (!context.limits.has_cooperation)
    return str_format("{} has no cooperative launch", context.device_text);
  const std::uint64_t blocks = product(triple(config.grid));
  const unsigned resident = count_resident(function, context, config, where);
  if (blocks <= resident) return "";
  return str_format(
      "a cooperative grid must be resident all at once, but it has {} blocks, and {} holds {} of "
      "{} threads with {} bytes of dynamic shared memory; see resident_blocks",
      blocks, place_of(context), resident, product(triple(config.block)), config.shared_bytes);
}

std::string reason_for_no_overlap(const FunctionState& function) {
  std::string reason = "its code has no cudaGridDependencySynchronize in it";
  if (!function.is_built_for_overlap)
    reason = "its code was built for an architecture before sm_90";
  if (function.context.arch.number < 90) reason = function.context.device_text + " is before sm_90";
  return "is launched in order, though it is called programmatic: " + reason;
}

unsigned resident_blocks_in(const ContextState& context, const FunctionState& function,
                            const Dim3& block, std::size_t shared_bytes, Where where) {
  const Triple cluster = function.evidence.kernel->cluster.value_or(Triple{1, 1, 1});
  const Triple settled =
      resolve_block(function, {cluster[0], cluster[1], cluster[2]}, block, shared_bytes, where);
  return count_resident(
      function, context,
      {.block = {settled[0], settled[1], settled[2]}, .shared_bytes = shared_bytes}, where);
}

}  // namespace

bool resolve_shape(const FunctionState& function, StreamRef stream, LaunchConfig& config,
                   Where where) {
  if (config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0) return false;
  const Triple block =
      resolve_block(function, config.grid, config.block, config.shared_bytes, where);
  config.block = {block[0], block[1], block[2]};

  std::string reason = cluster_error(function, config);
  const bool is_large = product(cluster_of(function, config)) > portable_cluster;
  if (reason.empty() && (is_large || config.cooperative)) {
    const Context context = context_for_launch(function, stream, where);
    if (is_large) reason = cluster_size_error(function, state_of(context), config, where);
    if (reason.empty() && config.cooperative)
      reason = cooperative_launch_error(function, state_of(context), config, where);
  }
  if (!reason.empty()) throw ArgumentError(str_format("{}: {}", function.name, reason), where);
  // The driver would hold the grid, which it gets in clusters, against a cluster that is given.
  if (function.evidence.kernel->grid_counts_clusters) config.cluster = {0U, 0U, 0U};
  // It only permits an overlap, so code that cannot wait does without.
  if (config.programmatic && !function.may_overlap()) {
    // The dry run overlaps nothing, so its record can show what the program asked of such code.
    config.programmatic = function.is_built_for_overlap && function.context.api.info.dry_run;
    if (is_checking()) warn_once(where, function.name, reason_for_no_overlap(function));
  }
  return true;
}

DriverConfig::DriverConfig(const LaunchConfig& config, CUstream stream)
    : CUlaunchConfig{config.grid.x,
                     config.grid.y,
                     config.grid.z,
                     config.block.x,
                     config.block.y,
                     config.block.z,
                     static_cast<unsigned>(config.shared_bytes),
                     stream,
                     attributes_,
                     0} {
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    CUlaunchAttribute& attribute = attributes_[numAttrs++] = {};
    attribute.id = id;
    return attribute.value;
  };
  if (triple(config.cluster) != Triple{})
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {config.cluster.x, config.cluster.y,
                                                             config.cluster.z};
  if (config.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (config.programmatic)
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  if (config.priority) add(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = *config.priority;
}

}  // namespace gantry::detail

namespace gantry {

unsigned Function::best_block_size(std::size_t shared_bytes, Where where) const {
  const detail::FunctionState& function = state_.require("kernel", where);
  if (const auto& required = function.evidence.kernel->required_block)
    return static_cast<unsigned>(detail::product(*required));
  if (shared_bytes > function.dynamic_shared_limit)
    detail::opt_in_shared_memory(function, shared_bytes, where);
  const detail::Operation call{function.context, "finding the best block size of", name(), where};
  int least_grid = 0;
  int threads = 0;
  call(call.api.cuOccupancyMaxPotentialBlockSize, &least_grid, &threads, native(), nullptr,
       shared_bytes, 0);
  return static_cast<unsigned>(threads);
}

unsigned Function::resident_blocks(const Dim3& block, std::size_t shared_bytes, Where where) const {
  return resident_blocks(context(where), block, shared_bytes, where);
}

unsigned Function::resident_blocks(const Context& context, const Dim3& block,
                                   std::size_t shared_bytes, Where where) const {
  const detail::FunctionState& function = state_.require("kernel", where);
  if (!detail::state_of(context, where).shares_with(function.context)) {
    throw ArgumentError(
        detail::str_format("{} belongs to another context, of which this is no green one", name()),
        where);
  }
  return detail::resident_blocks_in(detail::state_of(context), function, block, shared_bytes,
                                    where);
}

}  // namespace gantry

void gantry::detail::refuse_dimension(char axis, long double value, Where where) {
  throw ArgumentError(str_format("the {} of a grid or a block is {:.0f}, which is {}", axis, value,
                                 value < 0 ? "negative" : "too large for 32 bits"),
                      where);
}
