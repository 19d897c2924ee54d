#include <algorithm>

#include "check/symbols/names.hpp"
#include "detail/format.hpp"
#include "dry_run/queues.hpp"

namespace gantry::dry_run {

const std::byte* Launch::bytes_of(std::size_t index, std::size_t size) const {
  if (index < arguments.size() && arguments[index].bytes.size() == size)
    return arguments[index].bytes.data();
  throw ArgumentError(
      index < arguments.size()
          ? detail::str_format("{}: argument {} is {}, not {}", kernel, index,
                               detail::counted(arguments[index].bytes.size(), "byte"), size)
          : detail::str_format("{}: there is no argument {} among {}", kernel, index,
                               arguments.size()));
}

std::span<std::byte> Launch::variable_bytes(std::string_view name) const {
  const std::scoped_lock lock{driver_state().mutex};
  if (!driver_state().modules.live.contains(module)) {
    throw ArgumentError(detail::str_format("{}: its module has been unloaded", kernel));
  }
  const Module& loaded = *driver_state().modules.at(module);
  std::vector<std::string_view> symbols;
  symbols.reserve(loaded.variables.size());
  for (const VariableInfo& variable : loaded.entry->variables) symbols.push_back(variable.name);
  const auto found = detail::find_symbols(symbols, name);
  if (found.size() != 1)
    throw ArgumentError(detail::str_format("{}: its module has no variable {}", kernel, name));
  return {loaded.variables[found[0]].get(), loaded.entry->variables[found[0]].size};
}

std::string Launch::text() const {
  std::string lines = detail::str_format(
      "{}: grid {} x {} x {}, block {} x {} x {}, {} of dynamic shared memory", kernel, grid.x,
      grid.y, grid.z, block.x, block.y, block.z, detail::counted(shared_bytes, "byte"));
  std::size_t width = 0;
  for (const DecodedArgument& argument : arguments) width = std::max(width, argument.type.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    lines +=
        detail::str_format("\n  {}  {:<{}}  {}", i, arguments[i].type, width, arguments[i].value);
  }
  return lines;
}

std::vector<Launch> launches() {
  const std::scoped_lock lock{driver_state().mutex};
  finish_queued_work();
  std::vector<Launch> all;
  all.reserve(driver_state().launches.size());
  for (const auto& [task, launch] : driver_state().launches) all.push_back(launch);
  return all;
}

void on_launch(std::string_view kernel, std::function<void(const Launch&)> stand_in) {
  const std::scoped_lock lock{driver_state().mutex};
  finish_queued_work();  // what was launched before has had its turn
  driver_state().stand_ins[detail::canonical(kernel)] = std::move(stand_in);
}

void fail(std::string_view function, CUresult result, std::size_t skip) {
  void* address = nullptr;
  const std::string name{function};
  CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SUCCESS;
  cuGetProcAddress(name.c_str(), &address, 0, 0, &status);
  if (!function.empty() && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND) {
    throw ArgumentError(
        detail::str_format("the dry-run driver has no function {} to fail", function));
  }
  const std::scoped_lock lock{driver_state().mutex};
  driver_state().failures.push_back({name, result, skip});
}

std::size_t calls(std::string_view function) {
  const std::scoped_lock lock{driver_state().mutex};
  const auto found = driver_state().calls.find(function);
  return found != driver_state().calls.end() ? found->second : 0;
}

std::size_t live_objects() {
  DriverState& all = driver_state();
  const std::scoped_lock lock{all.mutex};
  const auto active = [](const auto& entry) { return entry.second->id != 0; };
  return static_cast<std::size_t>(std::ranges::count_if(all.contexts.live, active)) +
         all.streams.live.size() + all.events.live.size() + all.modules.live.size() +
         all.allocations.size() + all.graphs.live.size() + all.executables.live.size() +
         all.arrays.live.size() + all.textures.live.size() + all.pools.live.size();
}

void reset() {
  DriverState& all = driver_state();
  const std::scoped_lock lock{all.mutex};
  finish_queued_work();
  all.launches.clear();
  all.calls.clear();
  all.stand_ins.clear();
  all.failures.clear();
}

}  // namespace gantry::dry_run
