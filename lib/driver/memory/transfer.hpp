#pragma once

#include <gantry/driver/region.hpp>

#include "driver/operation.hpp"

// What copies of buffers, rows and arrays share.
namespace gantry::detail {

/// Throws unless the `other` side of a copy has as many elements.
void require_size(const Region& region, std::size_t count, std::string_view other, Where where);

/// Throws unless the two have the same width, height and depth.
void require_shape(const Region& to, const Region& from, Where where);

/// Host memory that holds the same rows as `shape`, with no padding.
Region on_host(const void* host, Region shape);

CUDA_MEMCPY3D box_copy(const Region& to, const Region& from);

/// Queues a copy between two regions of one shape.
void enqueue_copy(const StreamOperation& call, const Region& to, const Region& from);

/// `destroy` gets the data once the graph and its executables have gone, or if this throws.
void attach_to_graph(const Operation& call, CUgraph graph, void* data, CUhostFn destroy);

/// A captured copy reads its source again at every replay, so the graph must own one.
const void* give_to_graph(const Operation& call, CUgraph graph, const void* bytes,
                          std::size_t size);

/// Has `enqueue` queue a copy to or from pageable memory, and waits for it. The driver would wait
/// for the stream inside that call, and hold up other threads meanwhile, so that is done first.
template <class Enqueue>
void copy_pageable(const StreamOperation& call, Enqueue enqueue) {
  call.wait();
  enqueue();
  call.note_order();
  call.wait();
}

/// Calls `enqueue` with an address of these bytes that stays good until its copy has run.
template <class Enqueue>
void send_from_host(const StreamOperation& call, const void* bytes, std::size_t size,
                    Enqueue enqueue) {
  if (CUgraph graph = call.capture()) return enqueue(give_to_graph(call, graph, bytes, size));
  if (size <= Staging::largest)
    return call.context.services.staging.send(call, bytes, size, enqueue);
  copy_pageable(call, [&] { enqueue(bytes); });
}

/// Throws `ArgumentError` if it overflows.
std::size_t checked_product(std::size_t a, std::size_t b, Where where);

}  // namespace gantry::detail
