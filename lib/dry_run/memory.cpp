#include <algorithm>
#include <cstring>

#include "abi/layout.hpp"
#include "dry_run/captures.hpp"
#include "dry_run/queues.hpp"
#include "dry_run/steps.hpp"

using namespace gantry::dry_run;

namespace {

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
std::byte* pointer_to(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

CUdeviceptr allocate(std::size_t size, bool pinned) {
  Context& context = usable_context();
  note_unsafe_call();
  return add_allocation(context, size, pinned);
}

void release(CUdeviceptr address, bool pinned) {
  note_unsafe_call();
  wait();
  const auto found = driver_state().allocations.find(address);
  require(address == 0 ||
          (found != driver_state().allocations.end() && found->second.pinned == pinned));
  driver_state().allocations.erase(address);
}

/// An address in no allocation is taken for the host's own memory, or a module's variable.
void require_room(CUdeviceptr address, std::size_t size) {
  const auto found = allocation_at(address);
  require(address != 0);
  require(found == driver_state().allocations.end() ||
          size <= found->second.size - (address - found->first));
}

bool is_pinned(CUdeviceptr address) {
  const auto found = allocation_at(address);
  return found != driver_state().allocations.end() && found->second.pinned;
}

void copy(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
  if (size == 0) return;
  submit(stream, make_copy(to, from, size));
  // The real driver makes such a copy on the calling thread.
  if (is_pinned(to) && is_pinned(from) && !stream_named(stream)->capture) wait_for_stream(stream);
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
  const Array& array = *driver_state().arrays.at(handle);
  return {address_of(array.storage.get()), array.pitch, array.shape.Height};
}

void copy_and_wait(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  copy(to, from, size, nullptr);
  wait_for_stream(nullptr);
}

bool can_access(const Context& context, const Allocation& allocation) {
  if (allocation.pool)
    return allocation.pool->device == context.device ||
           allocation.pool->peers.contains(context.device);
  return allocation.pinned || allocation.context == &context ||
         std::ranges::count(context.peers, allocation.context->id) != 0;
}

/// Of an address that the driver does not know, every attribute is 0.
void get_attribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const unsigned long long id = buffer_id_at(address);
  if (attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID) {
    *static_cast<unsigned long long*>(value) = id;
    return;
  }
  if (attribute == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) {
    const auto found = allocation_at(address);
    *static_cast<const void**>(value) =
        found != driver_state().allocations.end() ? found->second.pool.get() : nullptr;
    return;
  }
  unsigned& word = *static_cast<unsigned*>(value);
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
    word = is_pinned(address) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  } else {
    require(attribute == CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, CUDA_ERROR_NOT_SUPPORTED);
    const auto found = allocation_at(address);
    word = found == driver_state().allocations.end() ||
                   can_access(usable_context().root(), found->second)
               ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE
               : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
  }
  if (id == 0) word = 0;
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

CUresult cuMemHostRegister(void* pointer, size_t size, unsigned /*flags*/) {
  return enter(__func__, [&] {
    Context& context = usable_context();
    note_unsafe_call();
    const CUdeviceptr start = address_of(pointer);
    require(start != 0 && size != 0);
    auto& all = driver_state().allocations;
    require(allocation_at(start) == all.end() &&
                all.lower_bound(start) == all.lower_bound(start + size),
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    all.emplace(start,
                Allocation{&context.root(), size, true, nullptr, ++driver_state().last_buffer_id});
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return enter(__func__, [&] {
    const auto found = driver_state().allocations.find(address_of(pointer));
    require(found != driver_state().allocations.end() && !found->second.storage,
            CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    driver_state().allocations.erase(found);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned /*flags*/) {
  return enter(__func__, [&] {
    require(is_pinned(address_of(pointer)));
    *address = address_of(pointer);
  });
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
    for (const auto& [address, allocation] : driver_state().allocations) {
      if (!allocation.pinned && allocation.context->device == usable_context().device)
        *free_bytes -= std::min(*free_bytes, allocation.size);
    }
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return enter(__func__, [&] {
    require(buffer_id_at(address) != 0);
    get_attribute(value, attribute, address);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return enter(__func__, [&] {
    for (unsigned i = 0; i < count; ++i) get_attribute(values[i], attributes[i], address);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return enter(__func__, [&] { submit(stream, make_fill(to, value, sizeof value, count)); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return enter(__func__, [&] { submit(stream, make_fill(to, value, sizeof value, count)); });
}
