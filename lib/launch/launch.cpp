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

/// From 1 to the limit in each dimension: 0 wraps round to the largest number.
bool within(const Triple& size, const Triple& limit) {
  return size[0] - 1 < limit[0] && size[1] - 1 < limit[1] && size[2] - 1 < limit[2];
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
  for (std::size_t i = 0; function.cluster && i < grid.size(); ++i) {
    const unsigned step = (*function.cluster)[i];
    if (step == 0 || grid[i] % step == 0) continue;
    return text("grid.{} is {}, which is no multiple of the kernel's cluster of {}", "xyz"[i],
                grid[i], shape_text(*function.cluster));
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

/// All that the quick test in `launch` leaves open. Returns the block; zeros if there is no work.
[[gnu::noinline]] Triple prepare(const FunctionState& function, const LaunchConfig& config,
                                 Where where) {
  const Triple grid{config.grid.x, config.grid.y, config.grid.z};
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return {};
  Triple block{config.block.x, config.block.y, config.block.z};
  if (block == Triple{}) block = function.evidence.kernel->required_block.value_or(block);
  if (const std::string objection = object_to_shape(function, grid, block); !objection.empty()) {
    throw ArgumentError(text("{}: {}", function.name, objection), where);
  }
  if (config.shared_bytes > function.dynamic_shared_limit)
    opt_in(function, config.shared_bytes, where);
  return block;
}

}  // namespace

void launch(const FunctionState& function, StreamRef stream, const LaunchConfig& config,
            const void** arguments, Where where) {
  const ContextState& context = function.context;
  const Dim3& grid = config.grid;
  Triple block{config.block.x, config.block.y, config.block.z};
  const bool usual =
      function.takes_any_shape && within({grid.x, grid.y, grid.z}, context.limits.grid) &&
      within(block, context.limits.block) && product(block) <= function.max_threads &&
      config.shared_bytes <= function.dynamic_shared_limit.load(std::memory_order_acquire);
  if (!usual) [[unlikely]] {
    block = prepare(function, config, where);
    if (block[0] == 0) return;
  }
  const StreamOperation call{context, "launching", function.name, stream, where};
  call.on_stream(call.api.cuLaunchKernel, function.native, grid.x, grid.y, grid.z, block[0],
                 block[1], block[2], static_cast<unsigned>(config.shared_bytes), call.stream,
                 const_cast<void**>(arguments), nullptr);
  context.launches.record(function.logged_name, where);
}

void refuse_dimension(char axis, long double value, Where where) {
  throw ArgumentError(text("the {} of a grid or a block is {:.0f}, which is {}", axis, value,
                           value < 0 ? "negative" : "too large for 32 bits"),
                      where);
}

}  // namespace gantry::detail
