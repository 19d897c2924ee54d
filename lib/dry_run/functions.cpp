#include <algorithm>
#include <climits>
#include <cstring>

#include "check/names.hpp"
#include "dry_run/exports.hpp"
#include "dry_run/values.hpp"
#include "dry_run/world.hpp"
#include "image/readers.hpp"

using namespace gantry;
using namespace gantry::dry_run;

namespace {

using Triple = std::array<unsigned, 3>;

std::uint64_t product(Triple size) { return std::uint64_t{size[0]} * size[1] * size[2]; }

int max_threads(const KernelInfo& kernel) {
  return static_cast<int>(std::min<std::uint64_t>(
      most_threads, kernel.max_block ? product(*kernel.max_block) : UINT_MAX));
}

detail::Placement placement(const KernelInfo& kernel) {
  require(std::ranges::count(kernel.parameters, 0U, &ParameterInfo::size) == 0,
          CUDA_ERROR_NOT_SUPPORTED);
  return detail::placement_of(kernel, world().arch.number);
}

/// The buffer of `extra`, padded with zeros if it is short, which the driver lets pass too.
std::vector<std::byte> packed_buffer(void** extra, std::size_t full_size) {
  const std::byte* bytes = nullptr;
  std::size_t size = 0;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) bytes = static_cast<const std::byte*>(extra[1]);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(extra[1]);
  }
  require(bytes != nullptr || size == 0);
  require(size <= full_size, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  std::vector<std::byte> buffer(bytes, bytes + size);
  buffer.resize(full_size);
  return buffer;
}

std::vector<DecodedArgument> copy_arguments(const KernelInfo& kernel, void** pointers,
                                            void** extra) {
  const detail::Placement places = placement(kernel);
  require(kernel.parameters.empty() || (pointers == nullptr) != (extra == nullptr));
  const auto buffer =
      extra != nullptr ? packed_buffer(extra, places.size) : std::vector<std::byte>{};
  std::vector<DecodedArgument> arguments(kernel.parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto* from = pointers != nullptr ? static_cast<const std::byte*>(pointers[i])
                                           : &buffer[places.offsets[i]];
    arguments[i].bytes.assign(from, from + kernel.parameters[i].size);
  }
  decode(kernel, arguments);
  return arguments;
}

void record(const Launch& launch) {
  world().launches.push_back(launch);
  const auto& stand_ins = world().stand_ins;
  auto found = stand_ins.find(launch.kernel);
  if (found == stand_ins.end())
    found = stand_ins.find(detail::without_template_arguments(launch.kernel));
  if (found == stand_ins.end()) return;
  const auto stand_in = found->second;  // it may replace itself
  stand_in(launch);
}

}  // namespace

CUresult cuFuncLoad(CUfunction function) {
  return enter(__func__, [&] { static_cast<void>(world().functions.at(function)); });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return enter(__func__, [&] { *name = world().functions.at(function)->symbol.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return enter(__func__, [&] {
    const KernelInfo& kernel = *world().functions.at(function)->info;
    require(index < kernel.parameters.size());
    *offset = placement(kernel).offsets[index];
    if (size != nullptr) *size = kernel.parameters[index].size;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  return enter(__func__, [&] {
    // No code is compiled, so a kernel has no registers and no static shared memory.
    const dry_run::Function& function = *world().functions.at(handle);
    *value = 0;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) *value = max_threads(*function.info);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
      *value = function.dynamic_shared_limit;
  });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return enter(__func__, [&] {
    dry_run::Function& function = *world().functions.at(handle);
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return;
    require(value >= 0 && value <= most_shared_bytes);
    function.dynamic_shared_limit = value;
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** pointers, void** extra) {
  return enter(__func__, [&] {
    const dry_run::Function& function = *world().functions.at(handle);
    const KernelInfo& kernel = *function.info;
    const Triple block{block_x, block_y, block_z};
    require(world().modules.at(function.module)->context == &context_of(stream),
            CUDA_ERROR_INVALID_HANDLE);
    require(grid_x - 1 < INT_MAX && grid_y - 1 < 65535 && grid_z - 1 < 65535);
    require(block_x - 1 < most_threads && block_y - 1 < most_threads && block_z - 1 < 64);
    require(product(block) <= static_cast<std::uint64_t>(max_threads(kernel)));
    require(kernel.required_block.value_or(block) == block);
    require(shared_bytes <= static_cast<unsigned>(function.dynamic_shared_limit));
    submit(stream, [launch = Launch{.kernel = detail::source_name(kernel.name).name,
                                    .grid = {grid_x, grid_y, grid_z},
                                    .block = {block_x, block_y, block_z},
                                    .shared_bytes = shared_bytes,
                                    .stream = stream,
                                    .module = function.module,
                                    .arguments = copy_arguments(kernel, pointers, extra)}] {
      record(launch);
    });
  });
}
