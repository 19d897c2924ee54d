#include "batch/access_check.hpp"

#include <algorithm>
#include <map>

#include "detail/format.hpp"
#include "driver/operation.hpp"

namespace gantry::detail {
namespace {

struct Snapshot {
  const MemoryAccess* access;
  Region region;
  std::vector<std::byte> bytes = {};
};

std::vector<std::byte> contents_of(const Region& region, StreamRef stream, Where where) {
  std::vector<std::byte> bytes(region.width);
  download(region, stream, bytes.data(), bytes.size(), where);
  return bytes;
}

/// Gantry's buffer that the access is in; for other memory, the access itself.
Region enclosing_buffer(const MemoryAccess& access, const ContextState& context) {
  const auto known = context.services.guards.find(access.begin);
  const bool is_inside = known && !known->is_freed && access.begin - known->address < known->bytes;
  return {.context = &context,
          .address = is_inside ? known->address : access.begin,
          .width = is_inside ? known->bytes : static_cast<std::size_t>(access.end - access.begin)};
}

[[noreturn]] void refuse_write(const Step& step, std::span<const MemoryAccess> accesses,
                               const Snapshot& snapshot, std::uint64_t address) {
  const auto holder = std::ranges::find_if(accesses, [&](const MemoryAccess& access) {
    return !access.is_unbounded() && access.begin <= address && address < access.end;
  });
  const MemoryAccess& access = holder != accesses.end() ? *holder : *snapshot.access;
  const std::string subject = access.cause == MemoryAccess::Cause::argument
                                  ? str_format("argument {}", access.argument)
                                  : "a range that was declared";
  throw Error(
      str_format(
          "{} broke the promise of a concurrent batch: it wrote byte {} of {}, {}",
          step.function->name, static_cast<std::int64_t>(address - access.begin), subject,
          holder != accesses.end()
              ? "which it was given only to read"
              : str_format("which has {}",
                           counted(static_cast<std::size_t>(access.end - access.begin), "byte"))),
      step.where);
}

}  // namespace

void launch_and_check_promise(const Recording& recording, std::uint32_t step,
                              const ContextState& context, StreamRef stream,
                              const std::function<void()>& launch) {
  const Step& call = recording.steps[step];
  const std::span<const MemoryAccess> accesses = recording.accesses_of(step);
  const auto writes_everything = [](const MemoryAccess& access) {
    return access.is_write && access.is_unbounded();
  };
  if (std::ranges::any_of(accesses, writes_everything) ||
      StreamOperation{context, "launching", call.function->name, stream, call.where}.capture() !=
          nullptr)
    return launch();

  std::map<std::uint64_t, Snapshot> snapshots;
  for (const MemoryAccess& access : accesses) {
    if (access.is_unbounded() || access.cause == MemoryAccess::Cause::variable) continue;
    const Region region = enclosing_buffer(access, context);
    const bool is_all_writable = access.is_write && region.width == access.end - access.begin;
    if (is_all_writable || snapshots.contains(region.address)) continue;
    snapshots[region.address] = {&access, region, contents_of(region, stream, call.where)};
  }
  launch();
  for (const auto& [start, snapshot] : snapshots) {
    const std::vector<std::byte> now = contents_of(snapshot.region, stream, call.where);
    for (std::size_t i = 0; i < now.size(); ++i) {
      const std::uint64_t address = start + i;
      const auto allows_it = [&](const MemoryAccess& access) {
        return access.is_write && access.begin <= address && address < access.end;
      };
      if (now[i] != snapshot.bytes[i] && std::ranges::none_of(accesses, allows_it))
        refuse_write(call, accesses, snapshot, address);
    }
  }
}

}  // namespace gantry::detail
