#include <algorithm>
#include <cstring>

#include "abi/layout.hpp"
#include "dry_run/steps.hpp"

using namespace gantry::dry_run;

namespace {

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
std::byte* pointer_to(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

CUdeviceptr allocate(std::size_t size, bool pinned) {
  Context& context = usable_context();
  act_unsafely();
  require(size > 0);
  const std::shared_ptr<std::byte> storage = allocate_storage(size);
  return world()
      .allocations.emplace(address_of(storage.get()), Allocation{&context, size, pinned, storage})
      .first->first;
}

void release(CUdeviceptr address, bool pinned) {
  act_unsafely();
  wait();
  const auto found = world().allocations.find(address);
  require(address == 0 || (found != world().allocations.end() && found->second.pinned == pinned));
  world().allocations.erase(address);
}

/// An address in no allocation is taken for the host's own memory, or a module's variable.
void require_room(CUdeviceptr address, std::size_t size) {
  const auto found = allocation_at(address);
  require(address != 0);
  require(found == world().allocations.end() ||
          size <= found->second.size - (address - found->first));
}

void copy(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
  if (size != 0) submit(stream, make_copy(to, from, size));
}

void copy_and_wait(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  act_unsafely();
  copy(to, from, size, nullptr);
  wait();
}

}  // namespace

/// Even pageable memory is read as late as can be: the driver promises nothing sooner.
Work gantry::dry_run::make_copy(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  require_room(to, size);
  require_room(from, size);
  return [=] { std::memmove(pointer_to(to), pointer_to(from), size); };
}

Work gantry::dry_run::make_fill(CUdeviceptr to, unsigned word, std::size_t word_size,
                                std::size_t count) {
  require_room(to, count * word_size);
  require((word_size == 1 || word_size == 2 || word_size == 4) && to % word_size == 0);
  return [=] {
    for (std::size_t i = 0; i < count; ++i)
      std::memcpy(pointer_to(to + (i * word_size)), &word, word_size);
  };
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return enter(__func__, [&] { *address = allocate(size, false); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned /*flags*/) {
  return enter(__func__, [&] { *address = allocate(size, false); });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                         unsigned /*access_size*/) {
  return enter(__func__, [&] {
    require(width <= device_memory && height <= device_memory / std::max<size_t>(width, 1),
            CUDA_ERROR_OUT_OF_MEMORY);
    *pitch = gantry::detail::align_up(width, 512);
    *address = allocate(*pitch * height, false);
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned /*flags*/) {
  return enter(__func__, [&] { *pointer = pointer_to(allocate(size, true)); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return enter(__func__, [&] { release(address, false); });
}

CUresult cuMemFreeHost(void* pointer) {
  return enter(__func__, [&] { release(address_of(pointer), true); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy(to, from, size, stream); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy(to, address_of(from), size, stream); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy(address_of(to), from, size, stream); });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return enter(__func__, [&] { copy_and_wait(to, address_of(from), size); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return enter(__func__, [&] { copy_and_wait(address_of(to), from, size); });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* rows, CUstream stream) {
  return enter(__func__, [&] {
    require(
        rows->srcMemoryType != CU_MEMORYTYPE_ARRAY && rows->dstMemoryType != CU_MEMORYTYPE_ARRAY,
        CUDA_ERROR_NOT_SUPPORTED);
    require(rows->WidthInBytes <= std::min(rows->srcPitch, rows->dstPitch));
    const CUdeviceptr from =
        rows->srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(rows->srcHost) : rows->srcDevice;
    const CUdeviceptr to =
        rows->dstMemoryType == CU_MEMORYTYPE_HOST ? address_of(rows->dstHost) : rows->dstDevice;
    for (std::size_t y = 0; y < rows->Height; ++y) {
      copy(to + ((rows->dstY + y) * rows->dstPitch) + rows->dstXInBytes,
           from + ((rows->srcY + y) * rows->srcPitch) + rows->srcXInBytes, rows->WidthInBytes,
           stream);
    }
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return enter(__func__, [&] { submit(stream, make_fill(to, value, sizeof value, count)); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return enter(__func__, [&] { submit(stream, make_fill(to, value, sizeof value, count)); });
}
