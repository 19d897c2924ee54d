#include <gantry/driver/pitched_buffer.hpp>

#include "detail/format.hpp"
#include "driver/operation.hpp"

namespace gantry::detail {
namespace {

class Allocation : public Region {
 public:
  Allocation(const Context& owner, Memory memory, std::size_t size_of_element)
      : Region{.context = &state_of(owner), .element_size = size_of_element},
        owner_(owner),
        memory_(memory) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  ~Allocation() {
    if (address == 0) return;
    release_in(*context, [&](const Api& api) {
      if (memory_ == Memory::pinned) {
        api.cuMemFreeHost(DevicePtr<void>{address}.native());
      } else {
        api.cuMemFree(address);
      }
    });
  }

 private:
  Context owner_;
  Memory memory_;
};

std::size_t checked_product(std::size_t a, std::size_t b, Where where) {
  if (b == 0 || a <= SIZE_MAX / b) return a * b;
  throw ArgumentError(
      text("allocating a buffer: {} times {} overflows a size; was a count negative?", a, b),
      where);
}

}  // namespace

Unique<const Region> allocate(const Context& context, Memory memory, std::size_t element_size,
                              std::size_t count, Where where) {
  const std::size_t bytes = checked_product(count, element_size, where);
  auto allocation = outliving_batches(std::make_shared<Allocation>(context, memory, element_size));
  allocation->width = count;
  if (bytes == 0) return allocation;

  const std::string amount = counted(bytes, "byte");
  const Operation call{state_of(context), "allocating", amount, where};
  const RelaxedCapture relaxed{call.api};
  CUdeviceptr address = 0;
  if (memory == Memory::pinned) {
    // With unified addressing, which every 64-bit driver has, the device uses the host's address.
    void* host = nullptr;
    call(call.api.cuMemHostAlloc, &host, bytes,
         CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    address = device_ptr(host).address();
  } else if (memory == Memory::managed) {
    call(call.api.cuMemAllocManaged, &address, bytes, CU_MEM_ATTACH_GLOBAL);
  } else {
    call(call.api.cuMemAlloc, &address, bytes);
  }
  allocation->address = address;
  return allocation;
}

Unique<const Region> allocate_pitched(const Context& context, std::size_t element_size,
                                      std::size_t width, std::size_t height, std::size_t depth,
                                      Where where) {
  const std::size_t row_bytes = checked_product(width, element_size, where);
  auto allocation =
      outliving_batches(std::make_shared<Allocation>(context, Memory::device, element_size));
  allocation->width = width;
  allocation->rows = checked_product(height, depth, where);
  allocation->pitch = row_bytes;
  if (checked_product(row_bytes, allocation->rows, where) == 0) return allocation;

  const std::string amount =
      text("{} of {}", counted(allocation->rows, "row"), counted(row_bytes, "byte"));
  const Operation call{state_of(context), "allocating", amount, where};
  const RelaxedCapture relaxed{call.api};
  constexpr unsigned widest_access = 16;
  CUdeviceptr address = 0;
  call(call.api.cuMemAllocPitch, &address, &allocation->pitch, row_bytes, allocation->rows,
       widest_access);
  allocation->address = address;
  return allocation;
}

std::size_t pitch_in_elements(const Region& region, Where where) {
  if (region.pitch % region.element_size == 0) return region.pitch / region.element_size;
  throw ArgumentError(text("the pitch of {} bytes is no whole number of {}-byte elements; step by "
                           "pitch_bytes()",
                           region.pitch, region.element_size),
                      where);
}

}  // namespace gantry::detail
