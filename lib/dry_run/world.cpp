#include "dry_run/world.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <gantry/driver/driver.hpp>

#include "os/os.hpp"

namespace gantry::dry_run {
namespace {

void fail_if_planned(std::string_view function) {
  std::vector<PlannedFailure>& failures = world().failures;
  for (auto plan = failures.begin(); plan != failures.end(); ++plan) {
    if ((!plan->function.empty() && plan->function != function) || plan->skip-- > 0) continue;
    const CUresult result = plan->result;
    failures.erase(plan);
    for (const auto& [handle, context] : world().contexts.live) {
      if (context->id != 0 && DriverError{"", result, ""}.sticky()) context->fault = result;
    }
    throw Failure{result};
  }
}

}  // namespace

// Nothing here is ever destroyed: static objects call the driver while the process exits, after
// thread-local objects have gone too.
World& world() {
  static World& instance = *new World;
  return instance;
}

std::vector<CUcontext>& context_stack() {
  static auto& stacks = *new std::deque<std::vector<CUcontext>>;
  thread_local std::vector<CUcontext>* const stack = &stacks.emplace_back();
  return *stack;
}

CUstreamCaptureMode& thread_capture_mode() {
  static thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

Context& usable_context(CUcontext handle) {
  if (handle == nullptr && !context_stack().empty()) handle = context_stack().back();
  require(handle != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  const auto found = world().contexts.live.find(handle);
  require(found != world().contexts.live.end() && found->second->id != 0,
          CUDA_ERROR_CONTEXT_IS_DESTROYED);
  require(found->second->fault == CUDA_SUCCESS, found->second->fault);
  return *found->second;
}

Stream* stream_named(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
    return nullptr;
  return world().streams.at(handle).get();
}

Context& context_of(CUstream handle) {
  const Stream* stream = stream_named(handle);
  return usable_context(reinterpret_cast<CUcontext>(stream != nullptr ? stream->context : nullptr));
}

void submit(CUstream stream, Work work) {
  constexpr std::size_t deepest_queue = 4096;
  Context& context = context_of(stream);
  const Stream* own = stream_named(stream);
  if (own != nullptr && own->capture) {
    require(!own->capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    own->capture->nodes.push_back({std::move(work)});
    return;
  }
  world().queue.emplace_back(&context, std::move(work));
  if (world().queue.size() > deepest_queue) finish_queued_work();
}

void finish_queued_work() {
  for (auto& queue = world().queue; !queue.empty();) {
    const auto [context, work] = std::move(queue.front());
    queue.pop_front();
    try {
      if (context->fault == CUDA_SUCCESS) work();
    } catch (const std::exception& error) {
      static_cast<void>(
          std::fprintf(stderr, "gantry dry run: a stand-in threw: %s\n", error.what()));
      context->fault = CUDA_ERROR_LAUNCH_FAILED;
    } catch (...) {
      context->fault = CUDA_ERROR_LAUNCH_FAILED;
    }
  }
}

void wait() {
  finish_queued_work();
  usable_context();
}

void act_unsafely() {
  if (thread_capture_mode() == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& [handle, graph] : world().graphs.live) {
    if (!graph->capturing || graph->mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
    graph->invalidated = true;
    throw Failure{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED};
  }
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

std::map<CUdeviceptr, Allocation>::iterator allocation_at(CUdeviceptr address) {
  auto& allocations = world().allocations;
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return allocations.end();
  --found;
  return address - found->first < found->second.size ? found : allocations.end();
}

CUresult enter(std::string_view function, const Work& body) noexcept {
  function = function.substr(0, function.find("_v"));
  try {
    const std::scoped_lock lock{world().mutex};
    const std::int64_t process = world().process;
    require(process == 0 ? function == "cuInit" : process == detail::os::process_id(),
            CUDA_ERROR_NOT_INITIALIZED);
    ++world().calls[function];
    fail_if_planned(function);
    body();
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    return failure.result;
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "gantry dry run: %s\n", error.what()));
    return CUDA_ERROR_INVALID_VALUE;
  }
}

}  // namespace gantry::dry_run
