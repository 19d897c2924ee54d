#include "driver/staging.hpp"

#include <algorithm>
#include <cstring>

#include "abi/layout.hpp"
#include "driver/operation.hpp"

namespace gantry::detail {

Staging::Chunk* Staging::chunk_for(const StreamOperation& call, std::size_t size) {
  CUstream owner = call.is_gantrys ? call.stream : nullptr;
  std::optional<std::uint64_t> guest;
  if (unsigned long long id = 0; !call.is_gantrys) {
    call.on_stream(call.api.cuStreamGetId, call.stream, &id);
    guest = id;
  }
  for (Chunk& chunk : chunks_) {
    if (chunk.owner != owner || chunk.guest != guest) continue;
    if (chunk.used + size <= largest) return &chunk;
    if (!chunk.covered) record(call, chunk);
    chunk.owner = nullptr;
    chunk.guest.reset();
  }
  Chunk* chunk = idle_chunk(call);
  if (chunk != nullptr) *chunk = {chunk->memory, chunk->copied, 0, owner, guest};
  return chunk;
}

Staging::Chunk* Staging::idle_chunk(const StreamOperation& call) {
  call.make_current();
  const RelaxedCapture relaxed{call.api};
  auto idle = std::ranges::find_if(chunks_, [&](const Chunk& chunk) {
    return chunk.covered && (chunk.used == 0 || call.ready(call.api.cuEventQuery, chunk.copied));
  });
  const auto pending = std::ranges::count(chunks_, nullptr, &Chunk::owner);
  if (idle == chunks_.end() && pending >= most_pending) return nullptr;
  Chunk& chunk = idle != chunks_.end() ? *idle : chunks_.emplace_back();
  if (chunk.copied == nullptr) call(call.api.cuEventCreate, &chunk.copied, CU_EVENT_DISABLE_TIMING);
  if (chunk.memory == nullptr) call(call.api.cuMemHostAlloc, &chunk.memory, largest, 0);
  return &chunk;
}

const void* Staging::append(Chunk& chunk, const void* bytes, std::size_t size) {
  constexpr std::size_t cache_line = 64;
  std::byte* place = static_cast<std::byte*>(chunk.memory) + chunk.used;
  chunk.used += align_up(size, cache_line);
  chunk.covered = false;
  return std::memcpy(place, bytes, size);
}

void Staging::record(const StreamOperation& call, Chunk& chunk) {
  call.on_stream(call.api.cuEventRecord, chunk.copied, call.stream);
  chunk.covered = true;
}

void Staging::leave(const Api& api, CUstream stream) noexcept {
  const std::scoped_lock lock{mutex_};
  const auto chunk = std::ranges::find(chunks_, stream, &Chunk::owner);
  if (chunk == chunks_.end()) return;
  chunk->owner = nullptr;
  // In a capture the event would say nothing, so the chunk is then never used again.
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  api.cuStreamGetCaptureInfo(stream, &status, nullptr, nullptr, nullptr, nullptr);
  chunk->covered = status == CU_STREAM_CAPTURE_STATUS_NONE &&
                   api.cuEventRecord(chunk->copied, stream) == CUDA_SUCCESS;
}

void Staging::release(const Api& api) noexcept {
  for (const Chunk& chunk : chunks_) {
    if (chunk.memory != nullptr) api.cuMemFreeHost.insist(chunk.memory);
    if (chunk.copied != nullptr) api.cuEventDestroy.insist(chunk.copied);
  }
}

}  // namespace gantry::detail
