#include "dry_run/driver_state.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <gantry/driver/driver.hpp>

#include "os/os.hpp"

namespace gantry::dry_run {
namespace {

void fail_if_planned(std::string_view function) {
  std::vector<PlannedFailure>& failures = driver_state().failures;
  for (auto plan = failures.begin(); plan != failures.end(); ++plan) {
    if ((!plan->function.empty() && plan->function != function) || plan->skip-- > 0) continue;
    const CUresult result = plan->result;
    failures.erase(plan);
    for (const auto& [handle, context] : driver_state().contexts.live) {
      if (context->id != 0 && DriverError{"", result, ""}.sticky()) context->fault = result;
    }
    throw DriverFailure{result};
  }
}

}  // namespace

// Nothing here is ever destroyed: static objects call the driver while the process exits, after
// thread-local objects have gone too.
DriverState& driver_state() {
  static DriverState& instance = *new DriverState;
  return instance;
}

std::vector<CUcontext>& context_stack() {
  static auto& stacks = *new std::deque<std::vector<CUcontext>>;
  thread_local std::vector<CUcontext>* const stack = &stacks.emplace_back();
  return *stack;
}

Context& usable_context(CUcontext handle) {
  if (handle == nullptr && !context_stack().empty()) handle = context_stack().back();
  require(handle != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  const auto found = driver_state().contexts.live.find(handle);
  require(found != driver_state().contexts.live.end() && found->second->id != 0,
          CUDA_ERROR_CONTEXT_IS_DESTROYED);
  const CUresult fault = found->second->root().fault;
  require(fault == CUDA_SUCCESS, fault);
  return *found->second;
}

std::shared_ptr<std::byte> allocate_storage(std::size_t size) {
  constexpr std::size_t alignment = 512;
  // calloc leaves pages untouched, so that a large buffer costs only what is used of it.
  std::size_t space = size + alignment;
  void* start = size <= device_memory ? std::calloc(space, 1) : nullptr;
  require(start != nullptr, CUDA_ERROR_OUT_OF_MEMORY);
  const std::shared_ptr<void> block{start, &std::free};
  return {block, static_cast<std::byte*>(std::align(alignment, size, start, space))};
}

CUdeviceptr add_allocation(Context& context, std::size_t size, bool pinned) {
  require(size > 0);
  const std::shared_ptr<std::byte> storage = allocate_storage(size);
  const auto address = reinterpret_cast<CUdeviceptr>(storage.get());
  driver_state().allocations.emplace(
      address, Allocation{&context.root(), size, pinned, storage, ++driver_state().last_buffer_id});
  return address;
}

std::map<CUdeviceptr, Allocation>::iterator allocation_at(CUdeviceptr address) {
  auto& allocations = driver_state().allocations;
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return allocations.end();
  --found;
  return address - found->first < found->second.size ? found : allocations.end();
}

unsigned long long buffer_id_at(CUdeviceptr address) {
  if (const auto found = allocation_at(address); found != driver_state().allocations.end())
    return found->second.id;
  for (const auto& [handle, module] : driver_state().modules.live) {
    for (std::size_t i = 0; i < module->variables.size(); ++i) {
      const auto start = reinterpret_cast<CUdeviceptr>(module->variables[i].get());
      if (address - start < module->entry->variables[i].size) return module->buffer_id;
    }
  }
  return 0;
}

CUresult enter(std::string_view function, const Work& body) noexcept {
  function = function.substr(0, function.find("_v"));
  try {
    const std::scoped_lock lock{driver_state().mutex};
    const std::int64_t process = driver_state().process;
    require(process == 0 ? function == "cuInit" : process == detail::os::process_id(),
            CUDA_ERROR_NOT_INITIALIZED);
    ++driver_state().calls[function];
    fail_if_planned(function);
    body();
    return CUDA_SUCCESS;
  } catch (const DriverFailure& failure) {
    return failure.result;
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "gantry dry run: %s\n", error.what()));
    return CUDA_ERROR_INVALID_VALUE;
  }
}

}  // namespace gantry::dry_run
