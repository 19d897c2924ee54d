#include "driver/memory/transfer.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include <gantry/abi/device_ptr.hpp>
#include <gantry/driver/region.hpp>

#include "detail/format.hpp"
#include "driver/memory/pointer.hpp"
#include "driver/recorder.hpp"

namespace gantry::detail {
namespace {

std::size_t bytes_in(const Region& region) { return region.size() * region.element_size; }

bool is_one_row(const Region& region) { return region.rows == 1 && region.slices == 1; }

/// With unified addressing, the driver tells from an address which side it is on.
void enqueue_direct_copy(const StreamOperation& call, const Region& to, const Region& from) {
  if (is_one_row(to))
    return call(call.api.cuMemcpyAsync, to.address, from.address, bytes_in(to), call.stream);
  const CUDA_MEMCPY3D rows = box_copy(to, from);
  call(call.api.cuMemcpy3DAsync, &rows, call.stream);
}

/// Copies through pool memory. Returns false, having queued nothing, if there is none to be had.
bool enqueue_copy_through_device(const StreamOperation& call, const Region& to,
                                 const Region& from) {
  constexpr std::size_t largest_piece = std::size_t{16} << 20U;
  const std::size_t size = bytes_in(to);
  const std::size_t piece = is_one_row(to) ? std::min(size, largest_piece) : size;
  CUdeviceptr between = 0;
  try {
    if (piece > Pool::kept_bytes) return false;
    call(call.api.cuMemAllocFromPoolAsync, &between, piece, call.context.services.pool.native(call),
         call.stream);
  } catch (const DriverError&) {
    return false;
  }
  try {
    for (std::size_t done = 0; is_one_row(to) && done < size; done += piece) {
      const std::size_t count = std::min(piece, size - done);
      call(call.api.cuMemcpyAsync, between, from.address + done, count, call.stream);
      call(call.api.cuMemcpyAsync, to.address + done, between, count, call.stream);
    }
    if (!is_one_row(to)) {
      const Region dense = on_host(DevicePtr<void>{between}.native(), to);
      enqueue_direct_copy(call, dense, from);
      enqueue_direct_copy(call, to, dense);
    }
  } catch (...) {
    call.api.cuMemFreeAsync.retry_cleanup(between, call.stream);
    throw;
  }
  call(call.api.cuMemFreeAsync, between, call.stream);
  return true;
}

void upload_with(const StreamOperation& call, const Region& to, const void* from) {
  const std::size_t size = bytes_in(to);
  const auto enqueue = [&](const void* source) {
    if (!is_one_row(to) || pointer_info(call.api, to.address).is_pinned)
      return enqueue_copy(call, to, on_host(source, to));
    // Quicker than the general copy, which must look both addresses up.
    call.on_stream(call.api.cuMemcpyHtoDAsync, to.address, source, size, call.stream);
  };
  call.note_use(to.address);
  send_from_host(call, from, size, enqueue);
}

void fill_with_words(const Region& to, QueueRef queue, unsigned word, std::size_t word_size,
                     Where where) {
  const std::size_t count = bytes_in(to) / word_size;
  if (Recorder* batch = Recorder::of(queue)) {
    batch->require_context(*to.context, to.name, where);
    return batch->fill(to.address, word, word_size, count, where);
  }
  const StreamOperation call{*to.context, "filling", to.name, Access::state(queue).stream, where};
  call.make_current();
  call.note_use(to.address);
  if (word_size == 1)
    return call(call.api.cuMemsetD8Async, to.address, static_cast<unsigned char>(word), count,
                call.stream);
  call(call.api.cuMemsetD32Async, to.address, word, count, call.stream);
}

/// Whether the element is one pattern of `period` bytes, over and over.
bool repeats(const unsigned char* element, std::size_t size, std::size_t period) {
  return size % period == 0 && std::equal(element + period, element + size, element);
}

}  // namespace

void enqueue_copy(const StreamOperation& call, const Region& to, const Region& from) {
  call.make_current();
  call.note_use(to.address);
  call.note_use(from.address);
  // The driver copies from pinned to pinned memory on the calling thread, once the stream is idle.
  const bool would_wait = pointer_info(call.api, to.address).is_pinned &&
                          pointer_info(call.api, from.address).is_pinned &&
                          call.capture() == nullptr;
  if (!would_wait || !enqueue_copy_through_device(call, to, from))
    enqueue_direct_copy(call, to, from);
}

void attach_to_graph(const Operation& call, CUgraph graph, void* data, CUhostFn destroy) {
  CUuserObject object = nullptr;
  const Api& api = call.api;
  CUresult result =
      api.cuUserObjectCreate(&object, data, destroy, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  if (result != CUDA_SUCCESS) {
    destroy(data);
    call.fail(result, api.cuUserObjectCreate.name);
  }
  result = api.cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (result != CUDA_SUCCESS) {
    api.cuUserObjectRelease.retry_cleanup(object, 1);
    call.fail(result, api.cuGraphRetainUserObject.name);
  }
}

const void* give_to_graph(const Operation& call, CUgraph graph, const void* bytes,
                          std::size_t size) {
  call.make_current();
  void* copy = std::malloc(size);
  if (copy == nullptr) throw std::bad_alloc{};
  std::memcpy(copy, bytes, size);
  // The C library's own function frees it: the graph may outlive a plug-in that holds this code.
  attach_to_graph(call, graph, copy, &std::free);
  return copy;
}

void require_size(const Region& region, std::size_t count, std::string_view other, Where where) {
  if (count == region.size()) return;
  throw ArgumentError(
      str_format("{} holds {} ({}), but the {} has {} ({}); nothing was copied", region.name,
                 counted(region.size(), "element"), counted(bytes_in(region), "byte"), other, count,
                 counted(count * region.element_size, "byte")),
      where);
}

Region on_host(const void* host, Region shape) {
  shape.address = device_ptr(host).address();
  shape.pitch = shape.width * shape.element_size;
  shape.slice_rows = shape.rows;
  return shape;
}

CUDA_MEMCPY3D box_copy(const Region& to, const Region& from) {
  CUDA_MEMCPY3D copy{};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = from.address;
  copy.srcPitch = from.pitch;
  copy.srcHeight = from.slice_rows;
  copy.dstDevice = to.address;
  copy.dstPitch = to.pitch;
  copy.dstHeight = to.slice_rows;
  copy.WidthInBytes = to.width * to.element_size;
  copy.Height = to.rows;
  copy.Depth = to.slices;
  return copy;
}

Region slice(const Region& whole, std::size_t first, std::size_t count, Where where) {
  if (first > whole.width || count > whole.width - first) {
    throw ArgumentError(str_format("{} holds {}, so it has no {} from index {}", whole.name,
                                   counted(whole.width, "element"), count, first),
                        where);
  }
  Region part = whole;
  part.address += first * whole.element_size;
  part.width = count;
  return part;
}

Region reinterpret(const Region& whole, std::size_t element_size, std::size_t alignment,
                   Where where) {
  if (bytes_in(whole) % element_size != 0) {
    throw ArgumentError(str_format("{} has {}, which is no whole number of {}-byte elements",
                                   whole.name, counted(bytes_in(whole), "byte"), element_size),
                        where);
  }
  if (whole.address % alignment != 0) {
    throw ArgumentError(
        str_format("the view starts at {:#x}, but the new element type is aligned to {} bytes",
                   whole.address, alignment),
        where);
  }
  Region same = whole;
  same.element_size = element_size;
  same.width = bytes_in(whole) / element_size;
  return same;
}

void upload(const Region& to, QueueRef queue, const void* from, std::size_t count, Where where) {
  require_size(to, count, "source", where);
  if (count == 0) return;
  if (Recorder* batch = Recorder::of(queue)) {
    batch->require_context(*to.context, to.name, where);
    return batch->upload(to.address, from, bytes_in(to), where);
  }
  upload_with({*to.context, "uploading to", to.name, Access::state(queue).stream, where}, to, from);
}

void download(const Region& from, StreamRef stream, void* to, std::size_t count, Where where) {
  require_size(from, count, "destination", where);
  const StreamOperation call{*from.context, "downloading", from.name, stream, where};
  call.refuse_capture();
  copy_pageable(call, [&] {
    if (count != 0) enqueue_direct_copy(call, on_host(to, from), from);
  });
}

void copy(const Region& to, const Region& from, QueueRef queue, Where where) {
  require_size(to, from.size(), "source", where);
  const std::size_t size = bytes_in(to);
  if (size == 0) return;
  if (to.address < from.address + size && from.address < to.address + size) {
    throw ArgumentError("the source and the destination of a copy overlap; nothing was copied",
                        where);
  }
  const bool across = !from.context->shares_with(*to.context);
  if (Recorder* batch = Recorder::of(queue)) {
    if (!from.context->shares_with(batch->context))
      batch->require_context(*to.context, to.name, where);
    return batch->copy(to.address, from.address, size, !across, where);
  }
  const StreamRef stream = Access::state(queue).stream;
  const Operation call{*to.context, "copying to", to.name, where};
  if (across) call.require_alive(*from.context);
  const ContextState& context = across && !call.owns(stream) ? *from.context : *to.context;
  enqueue_copy({context, call.action, to.name, stream, where}, to, from);
}

void fill(const Region& to, QueueRef queue, const void* element, Where where) {
  if (to.width == 0) return;
  const auto* bytes = static_cast<const unsigned char*>(element);
  unsigned word = 0;
  if (repeats(bytes, to.element_size, 1)) return fill_with_words(to, queue, bytes[0], 1, where);
  if (repeats(bytes, to.element_size, sizeof word) && to.address % sizeof word == 0) {
    std::memcpy(&word, bytes, sizeof word);
    return fill_with_words(to, queue, word, sizeof word, where);
  }

  // The driver has no wider fill: place one element, then double what is there.
  upload(slice(to, 0, 1, where), queue, element, 1, where);
  for (std::size_t done = 1; done < to.width; done *= 2) {
    const std::size_t count = std::min(done, to.width - done);
    copy(slice(to, done, count, where), slice(to, 0, count, where), queue, where);
  }
}

}  // namespace gantry::detail
