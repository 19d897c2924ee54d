#include <climits>
#include <mutex>

#include "detail/format.hpp"
#include "driver/operation.hpp"
#include "launch/function_state.hpp"

namespace gantry::detail {
namespace {

using Triple = std::array<unsigned, 3>;

std::uint64_t product(const Triple& size) { return std::uint64_t{size[0]} * size[1] * size[2]; }

std::string shape_text(const Triple& size) {
  return text("{} x {} x {}", size[0], size[1], size[2]);
}

std::string object_to_extents(std::string_view what, const Triple& size, const Triple& limit,
                              const ContextState& context) {
  for (std::size_t i = 0; i < size.size(); ++i) {
    if (size[i] != 0 && size[i] <= limit[i]) continue;
    return text("{}.{} is {}, and {} allows 1 to {}", what, "xyz"[i], size[i], context.device_text,
                limit[i]);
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
  return text("it uses {} registers a thread{}", function.registers,
              function.evidence.address_size ? "" : ", and may have __launch_bounds__");
}

/// Why the kernel cannot be launched in this shape; empty if it can.
std::string object_to_shape(const FunctionState& function, const Triple& grid,
                            const Triple& block) {
  const ContextState& context = function.context;
  const auto& required = function.evidence.kernel->required_block;
  if (block == Triple{})
    return "no block size was given, and the kernel has no .reqntid to take it from";
  if (required && block != *required) {
    return text(
        "the block is {}, but the kernel's .reqntid requires {}; omit the block to get that",
        shape_text(block), shape_text(*required));
  }
  std::string objection = object_to_extents("grid", grid, context.limits.grid, context);
  if (objection.empty())
    objection = object_to_extents("block", block, context.limits.block, context);
  if (!objection.empty()) return objection;
  if (product(block) > function.max_threads) {
    return text("a block of {} has {} threads, and the kernel allows {} ({})", shape_text(block),
                product(block), function.max_threads, reason_for_thread_limit(function));
  }
  if (function.evidence.kernel->grid_counts_clusters) return "";
  const auto& cluster = function.evidence.kernel->cluster;
  for (std::size_t i = 0; cluster && i < grid.size(); ++i) {
    const unsigned step = (*cluster)[i];
    if (step == 0 || grid[i] % step == 0) continue;
    return text("grid.{} is {}, which is no multiple of the kernel's cluster of {}", "xyz"[i],
                grid[i], shape_text(*cluster));
  }
  return "";
}

/// The opt-in belongs to the CUfunction, which other threads and handles share: it must only rise.
void opt_in(const FunctionState& function, std::size_t bytes, Where where) {
  const ContextState& context = function.context;
  if (bytes > context.limits.shared_bytes - function.static_shared_bytes) {
    throw ArgumentError(text("{}: {} bytes of dynamic shared memory and {} of static are more than "
                             "the {} that a block can have on {}",
                             function.name, bytes, function.static_shared_bytes,
                             context.limits.shared_bytes, context.device_text),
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

/// Any launch at all. `failure` is what the driver answered if the quick path has tried it.
[[gnu::noinline]] void launch_with_care(const FunctionState& function, const LaunchRequest& request,
                                        CUresult failure) {
  const StreamRef stream = request.stream;
  const LaunchConfig& config = request.config;
  const Where where = request.where;
  const Triple grid{config.grid.x, config.grid.y, config.grid.z};
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return;
  Triple block{config.block.x, config.block.y, config.block.z};
  if (block == Triple{}) block = function.evidence.kernel->required_block.value_or(block);
  if (const std::string objection = object_to_shape(function, grid, block); !objection.empty()) {
    throw ArgumentError(text("{}: {}", function.name, objection), where);
  }
  if (config.shared_bytes > function.dynamic_shared_limit)
    opt_in(function, config.shared_bytes, where);

  const StreamOperation call{function.context, "launching", function.name, stream, where};
  const auto attempt = [&] {
    return call.api.cuLaunchKernel(function.native, grid[0], grid[1], grid[2], block[0], block[1],
                                   block[2], static_cast<unsigned>(config.shared_bytes),
                                   call.stream, const_cast<void**>(request.arguments), nullptr);
  };
  call.settle(failure != CUDA_SUCCESS ? failure : attempt(), call.api.cuLaunchKernel.name, attempt);
  function.context.launches.record(function.logged_name, where);
}

// Every GPU since 2012 has these limits. As constants, they cost the quick path less.
constexpr Triple usual_grid{INT_MAX, 65535, 65535};
constexpr Triple usual_block{1024, 1024, 64};

/// False for every shape that is wrong, and for a few that are right.
bool is_usual(const FunctionState& function, const LaunchConfig& config) {
  const auto& [grid, block, shared_bytes] = config;
  const std::uint64_t layer = std::uint64_t{block.x} * block.y;
  // Less one, a 0 wraps round to the largest number.
  return grid.x - 1 < usual_grid[0] && ((grid.y - 1) | (grid.z - 1)) < usual_grid[1] &&
         layer <= usual_block[0] && block.z <= usual_block[2] &&
         (layer * block.z) - 1 < function.quick.max_threads &&
         shared_bytes <= function.dynamic_shared_limit.load(std::memory_order_acquire);
}

/// Whether the driver says that another owner's stream will run work in this context.
[[gnu::noinline]] bool is_guest_of(const ContextState& context, StreamRef stream) {
  if (Operation::known_context(stream) != nullptr) return false;
  CUcontext owner = nullptr;
  const CUresult result = is_default(stream.native())
                              ? context.api.cuCtxGetCurrent(&owner)
                              : context.api.cuStreamGetCtx(stream.native(), &owner);
  return result == CUDA_SUCCESS && owner == context.native;
}

}  // namespace

QuickPath quick_path_of(const FunctionState& function) {
  const ContextState& context = function.context;
  const KernelInfo& kernel = *function.evidence.kernel;
  if (kernel.required_block || kernel.cluster || !streams_carry_context(context.api) ||
      context.limits.grid != usual_grid || context.limits.block != usual_block) {
    return {};
  }
  return {function.max_threads, context.native, context.id, context.api.cuCtxGetId.pointer,
          context.api.cuLaunchKernel.pointer};
}

// Nothing is built here for the sake of an error: whatever is amiss, the other path finds it again.
void launch(const FunctionState& function, const LaunchRequest& request) {
  const QuickPath& quick = function.quick;
  unsigned long long id;
  if (!is_usual(function, request.config) || quick.get_id(quick.context, &id) != CUDA_SUCCESS ||
      id != quick.context_id ||
      (Operation::known_context(request.stream) != &function.context &&
       !is_guest_of(function.context, request.stream))) [[unlikely]] {
    return launch_with_care(function, request, CUDA_SUCCESS);
  }
  const auto& [grid, block, shared_bytes] = request.config;
  const CUresult result =
      quick.launch(function.native, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                   static_cast<unsigned>(shared_bytes), request.stream.native(),
                   const_cast<void**>(request.arguments), nullptr);
  if (result != CUDA_SUCCESS) [[unlikely]]
    return launch_with_care(function, request, result);
  function.context.launches.record(function.logged_name, request.where);
}

void refuse_dimension(char axis, long double value, Where where) {
  throw ArgumentError(text("the {} of a grid or a block is {:.0f}, which is {}", axis, value,
                           value < 0 ? "negative" : "too large for 32 bits"),
                      where);
}

}  // namespace gantry::detail
