#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>
#include <utility>

#include "check/symbols/names.hpp"
#include "dry_run/exports.hpp"
#include "dry_run/queues.hpp"
#include "dry_run/steps.hpp"
#include "dry_run/values.hpp"
#include "image/readers.hpp"
#include "os/os.hpp"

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
  return detail::placement_of(kernel, driver_state().arch.number);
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

/// As an H100 has room for, were there no registers.
int blocks_per_multiprocessor(std::uint64_t threads, std::size_t shared_bytes) {
  require(threads != 0);
  constexpr std::size_t reserved = 1024;
  const std::uint64_t by_warps = 64 / std::max<std::uint64_t>((threads + 31) / 32, 1);
  const std::uint64_t by_memory = (most_shared_bytes + reserved) / (shared_bytes + reserved);
  return static_cast<int>(std::min({std::uint64_t{32}, by_warps, by_memory}));
}

/// Returns the number of blocks in a cluster. `given` is all 0 if the launch has none.
std::uint64_t check_cluster(const dry_run::Function& function, Triple grid, Triple given) {
  const KernelInfo& kernel = *function.info;
  const Triple cluster = kernel.cluster.value_or(given);
  if (cluster == Triple{}) return 1;
  bool is_right = (given == Triple{} || given == cluster) && product(cluster) != 0 &&
                  product(cluster) <= function.largest_cluster &&
                  product(cluster) <= kernel.max_cluster_blocks.value_or(UINT_MAX);
  for (std::size_t i = 0; i < grid.size() && !kernel.grid_counts_clusters; ++i)
    is_right = is_right && grid[i] % cluster[i] == 0;
  require(is_right, CUDA_ERROR_INVALID_CLUSTER_SIZE);
  return product(cluster);
}

/// No code is compiled, so a kernel has no registers and no static shared memory.
int attribute_of(const dry_run::Function& function, CUfunction_attribute attribute) {
  const KernelInfo& kernel = *function.info;
  const Triple cluster = kernel.cluster.value_or(Triple{});
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return max_threads(kernel);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return function.dynamic_shared_limit;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return driver_state().modules.at(function.module)->entry->arch.number;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      return function.largest_cluster > 8 ? 1 : 0;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return kernel.needs_cluster ? 1 : 0;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return static_cast<int>(cluster[0]);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return static_cast<int>(cluster[1]);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return static_cast<int>(cluster[2]);
    default: return 0;
  }
}

}  // namespace

void gantry::dry_run::queue_launch(CUfunction handle, const CUlaunchConfig& config, void** pointers,
                                   void** extra) {
  const Launch launch = make_launch(handle, config, pointers, extra);
  const KernelInfo& kernel = *driver_state().functions.at(handle)->info;
  require(!kernel.needs_cluster || kernel.cluster || launch.cluster.x != 0,
          CUDA_ERROR_INVALID_CLUSTER_SIZE);
  require(driver_state().modules.at(launch.module)->context ==
              &stream_named(config.hStream)->context->root(),
          CUDA_ERROR_INVALID_HANDLE);
  submit(config.hStream, [launch] { run(launch); });
}

void gantry::dry_run::run(const Launch& launch, std::size_t place_in_graph) {
  driver_state().launches.emplace(std::pair{driver_state().running_task, place_in_graph}, launch);
  static const bool is_shown = detail::os::environment("GANTRY_DRY_RUN_LOG") == "1";
  if (is_shown)
    static_cast<void>(std::fprintf(stderr, "gantry dry run, not run: %s\n", launch.text().c_str()));
  const auto& stand_ins = driver_state().stand_ins;
  auto found = stand_ins.find(launch.kernel);
  if (found == stand_ins.end())
    found = stand_ins.find(detail::without_template_arguments(launch.kernel));
  if (found == stand_ins.end()) return;
  const auto stand_in = found->second;  // it may replace itself
  stand_in(launch);
}

void gantry::dry_run::apply(const CUlaunchAttribute& attribute, Launch& launch) {
  const CUlaunchAttributeValue& value = attribute.value;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_PRIORITY) launch.priority = value.priority;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
    launch.programmatic = value.programmaticStreamSerializationAllowed != 0;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
    launch.cooperative = value.cooperative != 0;
    const int resident =
        stream_named(launch.stream)->context->sm_count *
        blocks_per_multiprocessor(product({launch.block.x, launch.block.y, launch.block.z}),
                                  launch.shared_bytes);
    require(
        !launch.cooperative ||
            std::cmp_less_equal(product({launch.grid.x, launch.grid.y, launch.grid.z}), resident),
        CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  }
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
    const auto [x, y, z] = value.clusterDim;
    require(product({x, y, z}) != 0 && launch.grid.x % x == 0 && launch.grid.y % y == 0 &&
                launch.grid.z % z == 0,
            CUDA_ERROR_INVALID_CLUSTER_SIZE);
    launch.cluster = {x, y, z};
  }
}

Launch gantry::dry_run::make_launch(CUfunction handle, const CUlaunchConfig& config,
                                    void** pointers, void** extra) {
  const dry_run::Function& function = *driver_state().functions.at(handle);
  const KernelInfo& kernel = *function.info;
  const Triple block{config.blockDimX, config.blockDimY, config.blockDimZ};
  require(config.gridDimX - 1 < INT_MAX && config.gridDimY - 1 < 65535 &&
          config.gridDimZ - 1 < 65535);
  require(block[0] - 1 < most_threads && block[1] - 1 < most_threads && block[2] - 1 < 64);
  require(product(block) <= static_cast<std::uint64_t>(max_threads(kernel)));
  require(kernel.required_block.value_or(block) == block);
  require(config.sharedMemBytes <= static_cast<unsigned>(function.dynamic_shared_limit));

  Launch launch{.kernel = detail::source_name(kernel.name).name,
                .grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                .block = {block[0], block[1], block[2]},
                .shared_bytes = config.sharedMemBytes,
                .stream = config.hStream,
                .module = function.module,
                .arguments = copy_arguments(kernel, pointers, extra)};
  for (const CUlaunchAttribute& attribute : std::span{config.attrs, config.numAttrs})
    apply(attribute, launch);
  check_cluster(function, {launch.grid.x, launch.grid.y, launch.grid.z},
                {launch.cluster.x, launch.cluster.y, launch.cluster.z});
  return launch;
}

CUresult cuFuncLoad(CUfunction function) {
  return enter(__func__, [&] { static_cast<void>(driver_state().functions.at(function)); });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return enter(__func__, [&] { *name = driver_state().functions.at(function)->symbol.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return enter(__func__, [&] {
    const KernelInfo& kernel = *driver_state().functions.at(function)->info;
    require(index < kernel.parameters.size());
    *offset = placement(kernel).offsets[index];
    if (size != nullptr) *size = kernel.parameters[index].size;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  return enter(__func__,
               [&] { *value = attribute_of(*driver_state().functions.at(handle), attribute); });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return enter(__func__, [&] {
    dry_run::Function& function = *driver_state().functions.at(handle);
    if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
      function.largest_cluster = value != 0 ? 16 : 8;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return;
    require(value >= 0 && value <= most_shared_bytes);
    function.dynamic_shared_limit = value;
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** pointers, void** extra) {
  return enter(__func__, [&] {
    queue_launch(
        handle,
        {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, nullptr, 0},
        pointers, extra);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction handle, void** pointers,
                          void** extra) {
  return enter(__func__, [&] { queue_launch(handle, *config, pointers, extra); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction /*handle*/,
                                                     int threads, size_t shared_bytes) {
  return enter(__func__, [&] {
    *blocks = blocks_per_multiprocessor(static_cast<unsigned>(threads), shared_bytes);
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* least_grid, int* threads, CUfunction handle,
                                          CUoccupancyB2DSize /*shared_for*/, size_t shared_bytes,
                                          int limit) {
  return enter(__func__, [&] {
    *threads = std::min(max_threads(*driver_state().functions.at(handle)->info),
                        limit != 0 ? limit : most_threads);
    *least_grid =
        multiprocessors * blocks_per_multiprocessor(static_cast<unsigned>(*threads), shared_bytes);
  });
}

CUresult cuOccupancyMaxPotentialClusterSize(int* blocks, CUfunction handle,
                                            const CUlaunchConfig* /*config*/) {
  return enter(__func__, [&] {
    const bool is_green = usable_context().primary != nullptr;
    *blocks = is_green ? 8 : static_cast<int>(driver_state().functions.at(handle)->largest_cluster);
  });
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction handle,
                                      const CUlaunchConfig* config) {
  return enter(__func__, [&] {
    Triple given{};
    for (const CUlaunchAttribute& attribute : std::span{config->attrs, config->numAttrs}) {
      const auto [x, y, z] = attribute.value.clusterDim;
      if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) given = {x, y, z};
    }
    const std::uint64_t blocks =
        check_cluster(*driver_state().functions.at(handle),
                      {config->gridDimX, config->gridDimY, config->gridDimZ}, given);
    *clusters = usable_context().sm_count *
                blocks_per_multiprocessor(
                    product({config->blockDimX, config->blockDimY, config->blockDimZ}),
                    config->sharedMemBytes) /
                static_cast<int>(blocks);
  });
}
