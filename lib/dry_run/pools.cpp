// Memory that is allocated and freed in the order of a stream.

#include <cstring>

#include "dry_run/captures.hpp"
#include "dry_run/queues.hpp"

using namespace gantry::dry_run;

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return enter(__func__, [&] { *pool = driver_state().pools.add({properties->location.id}); });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return enter(__func__, [&] { driver_state().pools.remove(pool); });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return enter(__func__, [&] {
    Pool& found = *driver_state().pools.at(pool);
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
      found.release_threshold = *static_cast<cuuint64_t*>(value);
  });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return enter(__func__, [&] {
    require(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CUDA_ERROR_NOT_SUPPORTED);
    *static_cast<cuuint64_t*>(value) = driver_state().pools.at(pool)->release_threshold;
  });
}

CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* accesses, size_t count) {
  return enter(__func__, [&] {
    Pool& pool = *driver_state().pools.at(handle);
    for (const CUmemAccessDesc& access : std::span{accesses, count}) {
      pool.peers.erase(access.location.id);
      if (access.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) pool.peers.insert(access.location.id);
    }
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool,
                                 CUstream handle) {
  return enter(__func__, [&] {
    const Stream& stream = *use_stream(handle);
    require(driver_state().pools.at(pool)->device == stream.context->device);
    if (!stream.capture) note_unsafe_call();
    *address = add_allocation(*stream.context, size, false);
    Allocation& allocation = driver_state().allocations.at(*address);
    allocation.pool = driver_state().pools.at(pool);
    allocation.is_captured = stream.capture != nullptr;
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  return enter(__func__, [&] {
    const auto found = driver_state().allocations.find(address);
    require(found != driver_state().allocations.end());
    const bool is_captured = use_stream(handle)->capture != nullptr;
    require(!is_captured || found->second.is_captured);
    if (!is_captured) note_unsafe_call();
    // It lasts until the stream gets there. A stream that uses it later finds it overwritten.
    submit(handle, [storage = found->second.storage, size = found->second.size] {
      if (driver_state().busy_streams.empty()) return;
      constexpr int pattern = 0xcd;
      std::memset(storage.get(), pattern, size);
      driver_state().freed_storage.push_back(storage);
    });
    driver_state().allocations.erase(address);
  });
}
