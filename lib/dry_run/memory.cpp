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

struct Rows {
  [[nodiscard]] CUdeviceptr at(std::size_t x, std::size_t y, std::size_t z) const {
    return start + (((z * height) + y) * pitch) + x;
  }

  CUdeviceptr start;
  std::size_t pitch;
  std::size_t height;
};

Rows rows_of(CUmemorytype type, const void* host, CUarray handle, Rows rows) {
  if (type == CU_MEMORYTYPE_HOST) rows.start = address_of(host);
  if (type != CU_MEMORYTYPE_ARRAY) return rows;
  const Array& array = *world().arrays.at(handle);
  return {address_of(array.storage.get()), array.pitch, array.shape.Height};
}

bool is_in_variable(CUdeviceptr address) {
  for (const auto& [handle, module] : world().modules.live) {
    for (std::size_t i = 0; i < module->variables.size(); ++i) {
      if (address - address_of(module->variables[i].get()) < module->entry->variables[i].size)
        return true;
    }
  }
  return false;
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

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* box, CUstream stream) {
  return enter(__func__, [&] {
    const Rows from = rows_of(box->srcMemoryType, box->srcHost, box->srcArray,
                              {box->srcDevice, box->srcPitch, box->srcHeight});
    const Rows to = rows_of(box->dstMemoryType, box->dstHost, box->dstArray,
                            {box->dstDevice, box->dstPitch, box->dstHeight});
    require(box->WidthInBytes <= std::min(from.pitch, to.pitch));
    for (std::size_t z = 0; z < box->Depth; ++z) {
      for (std::size_t y = 0; y < box->Height; ++y) {
        copy(to.at(box->dstXInBytes, box->dstY + y, box->dstZ + z),
             from.at(box->srcXInBytes, box->srcY + y, box->srcZ + z), box->WidthInBytes, stream);
      }
    }
  });
}

CUresult cuMemGetInfo(size_t* free_bytes, size_t* total) {
  return enter(__func__, [&] {
    *free_bytes = *total = device_memory;
    for (const auto& [address, allocation] : world().allocations) {
      if (!allocation.pinned && allocation.context->device == usable_context().device)
        *free_bytes -= std::min(*free_bytes, allocation.size);
    }
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return enter(__func__, [&] {
    require(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUDA_ERROR_NOT_SUPPORTED);
    const auto found = allocation_at(address);
    require(found != world().allocations.end() || is_in_variable(address));
    *static_cast<unsigned*>(value) = found != world().allocations.end() && found->second.pinned
                                         ? CU_MEMORYTYPE_HOST
                                         : CU_MEMORYTYPE_DEVICE;
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return enter(__func__, [&] { *pool = world().pools.add(properties->location.id); });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return enter(__func__, [&] { world().pools.remove(pool); });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute /*attribute*/,
                               void* /*value*/) {
  return enter(__func__, [&] { static_cast<void>(world().pools.at(pool)); });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
  return enter(__func__, [&] {
    require(*world().pools.at(pool) == context_of(stream).device);
    *address = allocate(size, false);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return enter(__func__, [&] {
    const auto found = world().allocations.find(address);
    require(found != world().allocations.end());
    submit(stream, [storage = found->second.storage] {});  // it lasts until the stream gets there
    world().allocations.erase(found);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return enter(__func__, [&] { submit(stream, make_fill(to, value, sizeof value, count)); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return enter(__func__, [&] { submit(stream, make_fill(to, value, sizeof value, count)); });
}
