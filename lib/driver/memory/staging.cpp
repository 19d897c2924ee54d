#include "driver/memory/staging.hpp"

#include <cstring>

#include "abi/layout.hpp"
#include "driver/operation.hpp"

namespace gantry::detail {

std::shared_ptr<Staging::StreamChunks> Staging::chunks_of(const StreamOperation& call) {
  Key key{KeyKind::handle, reinterpret_cast<std::uintptr_t>(call.stream)};
  if (unsigned long long id = 0; !call.is_gantrys) {
    call.on_stream(call.api.cuStreamGetId, call.stream, &id);
    key = {KeyKind::id, id};
  }
  const std::scoped_lock lock{mutex_};
  if (const auto found = lanes_.find(key); found != lanes_.end()) return found->second;
  auto lane = std::make_shared<StreamChunks>();
  lane->is_gantrys = call.is_gantrys;
  return lanes_[key] = lane;
}

Staging::Chunk& Staging::chunk_for(const StreamOperation& call, StreamChunks& lane,
                                   std::size_t size) {
  std::deque<Chunk>& chunks = lane.chunks;
  if (!chunks.empty() && chunks.back().used + size <= largest) return chunks.back();
  call.make_current();
  if (!chunks.empty() && !chunks.back().is_covered) cover(call, chunks.back());

  const bool is_full = chunks.size() == longest_lane;
  if (is_full) call(call.api.cuEventSynchronize, chunks.front().copied);
  if (is_full || (!chunks.empty() && is_idle(call.api, chunks.front()))) {
    chunks.push_back({chunks.front().memory, chunks.front().copied});
    chunks.pop_front();
    return chunks.back();
  }
  return chunks.emplace_back(spare_or_new_chunk(call, lane));
}

Staging::Chunk Staging::spare_or_new_chunk(const StreamOperation& call, const StreamChunks& own) {
  {
    const std::scoped_lock lock{mutex_};
    if (spare_.empty() && allowance_ == 0) collect_idle_chunks(call.api, own);
    if (!spare_.empty()) {
      const Chunk chunk = spare_.back();
      spare_.pop_back();
      return {chunk.memory, chunk.copied};
    }
    if (allowance_ != 0) --allowance_;
  }
  // The chunk may outlast a green context.
  const Operation in_root{call.context.root, call.action, call.subject, call.where};
  Chunk chunk;
  in_root(call.api.cuEventCreate, &chunk.copied, CU_EVENT_DISABLE_TIMING);
  const CUresult result = call.api.cuMemHostAlloc(&chunk.memory, largest, 0);
  if (result == CUDA_SUCCESS) return chunk;
  call.api.cuEventDestroy.retry_cleanup(chunk.copied);
  call.fail(result, call.api.cuMemHostAlloc.name);
}

void Staging::collect_idle_chunks(const Api& api, const StreamChunks& own) {
  std::size_t busy = 0;
  for (auto entry = lanes_.begin(); entry != lanes_.end();) {
    StreamChunks& lane = *entry->second;
    bool is_unused = false;
    if (std::unique_lock lock{lane.mutex, std::defer_lock}; &lane != &own && lock.try_lock()) {
      for (; !lane.chunks.empty() && is_idle(api, lane.chunks.front()); lane.chunks.pop_front())
        spare_.push_back(lane.chunks.front());
      busy += lane.chunks.size();
      is_unused = lane.chunks.empty() && entry->second.use_count() == 1;
    }
    entry = is_unused ? lanes_.erase(entry) : std::next(entry);
  }
  allowance_ = busy > spare_.size() ? busy - spare_.size() : 0;
}

bool Staging::is_idle(const Api& api, const Chunk& chunk) {
  return chunk.is_covered && api.cuEventQuery(chunk.copied) == CUDA_SUCCESS;
}

const void* Staging::append(Chunk& chunk, const void* bytes, std::size_t size) {
  constexpr std::size_t cache_line = 64;
  std::byte* place = static_cast<std::byte*>(chunk.memory) + chunk.used;
  chunk.used += align_up(size, cache_line);
  chunk.is_covered = false;
  return std::memcpy(place, bytes, size);
}

void Staging::cover(const StreamOperation& call, Chunk& chunk) {
  call.on_stream(call.api.cuEventRecord, chunk.copied, call.stream);
  chunk.is_covered = true;
}

void Staging::leave(const Api& api, CUstream stream) noexcept {
  std::shared_ptr<StreamChunks> lane;
  {
    const std::scoped_lock lock{mutex_};
    auto entry = lanes_.extract({KeyKind::handle, reinterpret_cast<std::uintptr_t>(stream)});
    if (!entry) return;
    lane = entry.mapped();
    entry.key() = {KeyKind::destroyed, destroyed_streams_++};
    lanes_.insert(std::move(entry));
  }
  const std::scoped_lock lock{lane->mutex};
  if (lane->chunks.empty() || lane->chunks.back().is_covered) return;
  // In a capture the event would say nothing, so the chunk is then never used again.
  Chunk& last = lane->chunks.back();
  last.is_covered =
      is_outside_capture(api, stream) && api.cuEventRecord(last.copied, stream) == CUDA_SUCCESS;
}

void Staging::release(const Api& api) noexcept {
  const auto release_chunk = [&](const Chunk& chunk) {
    api.cuMemFreeHost.retry_cleanup(chunk.memory);
    api.cuEventDestroy.retry_cleanup(chunk.copied);
  };
  for (const auto& [key, lane] : lanes_) {
    for (const Chunk& chunk : lane->chunks) release_chunk(chunk);
  }
  for (const Chunk& chunk : spare_) release_chunk(chunk);
}

}  // namespace gantry::detail
