#include <gantry/driver/pitched_buffer.hpp>

#include "detail/format.hpp"
#include "driver/memory/transfer.hpp"
#include "driver/recorder.hpp"
#include "driver/resource.hpp"

namespace gantry::detail {
namespace {

class Allocation final : public Region, public Resource {
 public:
  Allocation(const Context& owner, Memory memory, std::size_t size_of_element, Where where)
      : Region{.context = &state_of(owner, where), .element_size = size_of_element},
        owner_(owner),
        block_{.memory = memory} {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  ~Allocation() override {
    if (block_.start == 0) return;
    const bool is_pooled = stream_owner_.get() != nullptr;
    release_in(*context, [&](const Api& api) {
      if (is_checking()) {
        if (is_pooled) context->services.pool_uses.remove(address, !is_kept_elsewhere_);
        if (!is_pooled) context->services.pool_uses.note_order_of_all();
        if (context->services.guards.quarantine(api, address)) return;
      }
      if (is_registered_) {
        capture_safe_synchronize(api);
        api.cuMemHostUnregister.retry_cleanup(DevicePtr<void>{block_.start}.native());
        return;
      }
      if (is_pooled && free_in_stream_order(api)) return;
      if (is_pooled) capture_safe_synchronize(api);  // freeing a pool's memory does not wait
      release_block(api, block_);
    });
  }

  void on_kept_by(const Recorder& batch) const noexcept override {
    const bool is_same =
        batch.stream == stream_ && (!is_default(stream_) || &batch.context == context);
    if (!is_same) is_kept_elsewhere_ = true;
  }

  void free_on(CUstream stream, const Reference& owner) {
    stream_ = stream;
    stream_owner_ = owner;
  }

  Unique<const Region> resized(const Stream& stream, std::size_t count, Where where) const {
    const StreamOperation call{*context, "resizing", name, {stream, where}, where};
    if (call.capture() != nullptr) {
      throw ArgumentError(
          str_format("{}: the stream is being captured, so the graph would read memory "
                     "that is freed now; resize before",
                     call.purpose()),
          where);
    }
    Unique<const Region> fresh = stream_owner_.get() != nullptr
                                     ? allocate_on(stream, element_size, count, where)
                                     : allocate(owner_, block_.memory, element_size, count, where);
    const std::size_t kept = std::min(width, count);
    copy(slice(*fresh.get(), 0, kept, where), slice(*this, 0, kept, where), {stream, where}, where);
    const bool is_freed_after_copy = stream_owner_.get() == Access::state(stream).get();
    if (!is_freed_after_copy) stream.synchronize(where);
    return fresh;
  }

  void register_memory(const Operation& call, void* memory, std::size_t bytes) {
    call(call.api.cuMemHostRegister, memory, bytes,
         CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    is_registered_ = true;
    address = block_.start = device_ptr(memory).address();
    add_range(address, bytes);
    CUdeviceptr on_device = 0;
    call(call.api.cuMemHostGetDevicePointer, &on_device, memory, 0);
    if (on_device != address) {
      call.fail(CUDA_ERROR_NOT_SUPPORTED, call.api.cuMemHostGetDevicePointer.name,
                "this device reaches registered memory at another address than the host's; "
                "allocate a PinnedBuffer instead");
    }
  }

  /// `request` stores the start of new memory, and returns where in that the buffer lies.
  template <class Request>
  void allocate_with(const Operation& call, Request request) {
    Extent extent{};
    try {
      extent = request(block_.start);
    } catch (const OutOfMemoryError&) {
      if (!is_checking() || !context->services.guards.empty_quarantine(call.api)) throw;
      extent = request(block_.start);
    }
    address = block_.start + extent.lead;
    add_range(address, extent.bytes);
    if (!is_checking()) return;
    context->services.guards.add({context->root, call.action, call.subject, call.where}, block_,
                                 address, extent.bytes);
    if (stream_owner_.get() != nullptr)
      context->services.pool_uses.add(address, extent.bytes, stream_, call.where);
  }

  struct Extent {
    std::size_t lead;
    std::size_t bytes;
  };

 private:
  [[nodiscard]] bool free_in_stream_order(const Api& api) const noexcept {
    // This may be another thread, and a capture cannot free what it did not allocate.
    return !is_kept_elsewhere_ && stream_ != CU_STREAM_PER_THREAD &&
           is_outside_capture(api, stream_) &&
           api.cuMemFreeAsync(block_.start, stream_) == CUDA_SUCCESS;
  }

  Context owner_;
  Block block_;
  bool is_registered_ = false;  ///< the memory is the caller's
  CUstream stream_ = nullptr;
  Reference stream_owner_;
  /// A batch on another stream uses it. Its own stream does not order that, and may be gone.
  mutable bool is_kept_elsewhere_ = false;
};

std::size_t guard_bytes() { return is_checking() ? Guards::size : 0; }

/// A size so near to overflowing does not fit in any memory, with or without its guards.
std::size_t with_guards(std::size_t bytes) { return std::max(bytes, bytes + (2 * guard_bytes())); }

}  // namespace

void release_block(const Api& api, const Block& block) noexcept {
  if (block.memory == Memory::pinned) {
    api.cuMemFreeHost.retry_cleanup(DevicePtr<void>{block.start}.native());
  } else {
    api.cuMemFree.retry_cleanup(block.start);
  }
}

Unique<const Region> allocate(const Context& context, Memory memory, std::size_t element_size,
                              std::size_t count, Where where) {
  const std::size_t bytes = checked_product(count, element_size, where);
  auto allocation = handle_to(std::make_shared<Allocation>(context, memory, element_size, where));
  allocation->width = count;
  if (bytes == 0) return allocation;

  const std::string amount = counted(bytes, "byte");
  const Operation call{state_of(context), "allocating", amount, where};
  allocation->allocate_with(call, [&](CUdeviceptr& start) {
    CUdeviceptr address = 0;
    if (memory == Memory::pinned) {
      // With unified addressing, which every 64-bit driver has, the device uses the host's address.
      void* host = nullptr;
      call(call.api.cuMemHostAlloc, &host, with_guards(bytes),
           CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
      address = device_ptr(host).address();
    } else if (memory == Memory::managed) {
      call(call.api.cuMemAllocManaged, &address, with_guards(bytes), CU_MEM_ATTACH_GLOBAL);
    } else {
      call(call.api.cuMemAlloc, &address, with_guards(bytes));
    }
    start = address;
    return Allocation::Extent{guard_bytes(), bytes};
  });
  return allocation;
}

Unique<const Region> allocate_on(const Stream& stream, std::size_t element_size, std::size_t count,
                                 Where where) {
  const std::size_t bytes = checked_product(count, element_size, where);
  const Context& context = stream.context(where);
  // A pool takes all the device's memory, and so starves other processes, before it refuses a size.
  if (bytes > Pool::kept_bytes && bytes > context.device().total_memory(where))
    return allocate(context, Memory::device, element_size, count, where);
  auto allocation =
      handle_to(std::make_shared<Allocation>(context, Memory::device, element_size, where));
  allocation->width = count;
  allocation->free_on(stream.native(where), Access::state(stream).share());
  if (bytes == 0) return allocation;

  const std::string amount = counted(bytes, "byte");
  const StreamOperation call{*allocation->context, "allocating", amount, {stream, where}, where};
  if (call.capture() != nullptr) {
    throw ArgumentError(str_format("{}: the stream is being captured, so the memory would be the "
                                   "graph's; allocate before, or from the context",
                                   call.purpose()),
                        where);
  }
  call.make_current();
  allocation->allocate_with(call, [&](CUdeviceptr& start) {
    CUdeviceptr address = 0;
    call(call.api.cuMemAllocFromPoolAsync, &address, with_guards(bytes),
         call.context.services.pool.native(call), call.stream);
    start = address;
    if (is_checking()) call.wait();  // its guards are written on another stream
    return Allocation::Extent{guard_bytes(), bytes};
  });
  return allocation;
}

Unique<const Region> register_host(const Context& context, void* memory, std::size_t element_size,
                                   std::size_t count, Where where) {
  const std::size_t bytes = checked_product(count, element_size, where);
  auto allocation =
      handle_to(std::make_shared<Allocation>(context, Memory::pinned, element_size, where));
  allocation->width = count;
  if (bytes == 0) return allocation;

  const std::string amount = counted(bytes, "byte");
  allocation->register_memory({state_of(context), "registering", amount, where}, memory, bytes);
  return allocation;
}

Unique<const Region> reallocate(const Region& old, const Stream& stream, std::size_t count,
                                Where where) {
  return static_cast<const Allocation&>(old).resized(stream, count, where);
}

Unique<const Region> allocate_pitched(const Context& context, std::size_t element_size,
                                      std::size_t width, std::size_t height, std::size_t depth,
                                      Where where) {
  const std::size_t row_bytes = checked_product(width, element_size, where);
  const std::size_t rows = checked_product(height, depth, where);
  auto allocation =
      handle_to(std::make_shared<Allocation>(context, Memory::device, element_size, where));
  allocation->width = width;
  allocation->rows = allocation->slice_rows = height;
  allocation->slices = depth;
  allocation->pitch = row_bytes;
  if (checked_product(row_bytes, rows, where) == 0) return allocation;

  const std::string amount =
      str_format("{} of {}", counted(rows, "row"), counted(row_bytes, "byte"));
  const Operation call{state_of(context), "allocating", amount, where};
  const std::size_t guard_rows = is_checking() ? ((Guards::size - 1) / row_bytes) + 1 : 0;
  allocation->allocate_with(call, [&](CUdeviceptr& start) {
    constexpr unsigned widest_access = 16;
    CUdeviceptr address = 0;
    call(call.api.cuMemAllocPitch, &address, &allocation->pitch, row_bytes,
         std::max(rows, rows + (2 * guard_rows)), widest_access);
    start = address;
    return Allocation::Extent{guard_rows * allocation->pitch, rows * allocation->pitch};
  });
  return allocation;
}

}  // namespace gantry::detail
