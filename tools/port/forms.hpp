#pragma once

#include "arguments.hpp"
#include "rewriter.hpp"

// The ways to write a launch, from the shortest to the one that takes any.
namespace gantry::port {

/// Whether each value can be passed by address or kept in a variable.
bool can_write_list(const HostFile& file, const Site& site, const Arguments& arguments);

/// `void* args[] = {...}` and `cuLaunchKernel`; or, given the kernel, `gantry::try_launch`.
void write_list(Rewriter& rewriter, const Site& site, const Arguments& arguments,
                const legacy::KernelParameters* typed_kernel);

/// The same bytes in a local buffer. Throws an `Obstacle` in C89, whose arrays cannot start with
/// the addresses of locals.
void write_buffer(Rewriter& rewriter, const Site& site);

/// Puts the calls on functions that keep the same state as the driver did.
void write_table(const HostFile& file, const std::vector<const Call*>& calls, Edits& edits);

}  // namespace gantry::port
