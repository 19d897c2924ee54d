#include "driver/memory/guards.hpp"

#include <algorithm>

#include <gantry/abi/device_ptr.hpp>

#include "driver/operation.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

constexpr unsigned char pattern = 165;
constexpr std::size_t most_zones = 1024;
constexpr std::size_t most_quarantined = 1024;
constexpr std::size_t most_quarantined_bytes = std::size_t{256} << 20U;

// One launch is much quicker than a copy of each zone. A block of 1024 takes a zone, at any
// alignment.
constexpr const char* scan_code = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry gantry_scan_guards(.param .u64 table_at) {
  .reg .b64 table, entry, zone, at;
  .reg .b32 index, a, b, c, d;
  .reg .pred differs;
  ld.param.u64 table, [table_at];
  mov.u32 index, %ctaid.x;
  mad.wide.u32 entry, index, 8, table;
  ld.u64 zone, [entry+8];
  mov.u32 index, %tid.x;
  mad.wide.u32 at, index, 1, zone;
  ld.u8 a, [at];
  ld.u8 b, [at+1024];
  ld.u8 c, [at+2048];
  ld.u8 d, [at+3072];
  setp.ne.u32 differs, a, 165;
  setp.ne.or.u32 differs, b, 165, differs;
  setp.ne.or.u32 differs, c, 165, differs;
  setp.ne.or.u32 differs, d, 165, differs;
  @differs st.u64 [table], zone;
  ret;
})";

}  // namespace

bool is_checking() {
  static const bool is_on = os::environment("GANTRY_CHECK") == "1";
  return is_on;
}

void Guards::start(const Operation& call) {
  const Api& api = call.api;
  if (stream_ == nullptr) call(api.cuStreamCreateWithPriority, &stream_, CU_STREAM_NON_BLOCKING, 0);
  if (module_ == nullptr) call(api.cuModuleLoadDataEx, &module_, scan_code, 0, nullptr, nullptr);
  if (scan_ == nullptr) call(api.cuModuleGetFunction, &scan_, module_, "gantry_scan_guards");
  if (table_ == nullptr)
    call(api.cuMemHostAlloc, reinterpret_cast<void**>(&table_), (most_zones + 1) * sizeof *table_,
         CU_MEMHOSTALLOC_DEVICEMAP);
}

void Guards::add(const Operation& call, const Block& block, std::uint64_t address,
                 std::size_t bytes) {
  const std::scoped_lock lock{mutex};
  start(call);
  for (const std::uint64_t zone : {address - size, address + bytes})
    call(call.api.cuMemsetD8Async, zone, pattern, size, stream_);
  call(call.api.cuStreamSynchronize, stream_);
  buffers_[address] = {block, address, bytes, call.where};
}

void Guards::free_oldest(const Api& api) noexcept {
  const auto oldest = buffers_.find(quarantined_.front());
  release_block(api, oldest->second.block);
  quarantined_bytes_ -= oldest->second.bytes;
  buffers_.erase(oldest);
  quarantined_.pop_front();
}

bool Guards::quarantine(const Api& api, std::uint64_t address) noexcept {
  const std::scoped_lock lock{mutex};
  const auto found = buffers_.find(address);
  if (found == buffers_.end()) return false;
  capture_safe_synchronize(api);
  found->second.is_freed = true;
  quarantined_.push_back(address);
  quarantined_bytes_ += found->second.bytes;
  while (quarantined_.size() > 1 &&
         (quarantined_.size() > most_quarantined || quarantined_bytes_ > most_quarantined_bytes))
    free_oldest(api);
  return true;
}

bool Guards::empty_quarantine(const Api& api) noexcept {
  const std::scoped_lock lock{mutex};
  const bool had_any = !quarantined_.empty();
  while (!quarantined_.empty()) free_oldest(api);
  return had_any;
}

void Guards::release(const Api& api) noexcept {
  empty_quarantine(api);
  if (table_ != nullptr) api.cuMemFreeHost.retry_cleanup(table_);
  if (module_ != nullptr) api.cuModuleUnload.retry_cleanup(module_);
  if (stream_ != nullptr) api.cuStreamDestroy.retry_cleanup(stream_);
}

std::optional<Guards::GuardedBuffer> Guards::find(std::uint64_t address) const {
  const std::scoped_lock lock{mutex};
  const auto next = buffers_.upper_bound(address + size);
  if (next == buffers_.begin()) return std::nullopt;
  const GuardedBuffer& known = std::prev(next)->second;
  return address < known.address + known.bytes + size ? std::optional{known} : std::nullopt;
}

std::optional<Guards::Overrun> Guards::inspect(const Operation& call, std::uint64_t zone) {
  std::array<unsigned char, size> bytes{};
  call(call.api.cuMemcpyAsync, device_ptr(bytes.data()).address(), zone, size, stream_);
  call(call.api.cuMemsetD8Async, zone, pattern, size, stream_);
  call(call.api.cuStreamSynchronize, stream_);
  const auto differs = [](unsigned char byte) { return byte != pattern; };
  const auto first = std::ranges::find_if(bytes, differs) - bytes.begin();
  const auto buffer = find(zone);
  if (first == size || !buffer) return std::nullopt;
  const auto start = static_cast<std::int64_t>(zone - buffer->address);
  return Overrun{
      *buffer, start + first,
      start + (bytes.rend() - std::ranges::find_if(bytes.rbegin(), bytes.rend(), differs)) - 1};
}

std::optional<Guards::Overrun> Guards::wait_and_scan(const StreamOperation& call,
                                                     std::span<const std::uint64_t> suspects) {
  unsigned count = 0;
  const auto list = [&](const GuardedBuffer& known) {
    if (known.is_freed || count == most_zones) return;
    table_[++count] = known.address - size;
    table_[++count] = known.address + known.bytes;
  };
  if (2 * (buffers_.size() - quarantined_.size()) <= most_zones) {
    for (const auto& [address, known] : buffers_) list(known);
  } else {
    for (const std::uint64_t address : suspects) {
      if (const auto known = find(address)) list(*known);
    }
  }

  // The dry-run driver runs no kernel, so there each zone is looked at.
  const bool scans = count != 0 && !call.api.info.dry_run;
  void* arguments[] = {static_cast<void*>(&table_)};
  if (scans) {
    table_[0] = 0;
    call(call.api.cuLaunchKernel, scan_, count, 1, 1, 1024, 1, 1, 0, call.stream, arguments,
         nullptr);
  }
  call.wait();
  if (scans && table_[0] == 0) return std::nullopt;

  std::optional<Overrun> found;
  for (unsigned i = 1; i <= count; ++i) {
    if (const auto damage = inspect(call, table_[i]); damage && !found) found = damage;
  }
  return found;
}

}  // namespace gantry::detail
