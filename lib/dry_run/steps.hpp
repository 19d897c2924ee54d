#pragma once

#include "dry_run/driver_state.hpp"

// Work that a stream and a graph both take. Making it checks it, and throws `DriverFailure`.
namespace gantry::dry_run {

/// It copies the arguments. The stream is only noted.
Launch make_launch(CUfunction handle, const CUlaunchConfig& config, void** pointers, void** extra);
void queue_launch(CUfunction handle, const CUlaunchConfig& config, void** pointers, void** extra);
void apply(const CUlaunchAttribute& attribute, Launch& launch);
/// Records it, and calls its stand-in.
void run(const Launch& launch, std::size_t place_in_graph = 0);

Work make_copy(CUdeviceptr to, CUdeviceptr from, std::size_t size);
Work make_fill(CUdeviceptr to, unsigned word, std::size_t word_size, std::size_t count);

}  // namespace gantry::dry_run
