#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <cuda.h>

#include <gantry/launch/config.hpp>

// What a test can ask of the dry-run driver, and tell it. Link gantry::dry_run, and choose it with
// GANTRY_DRIVER=dry-run or gantry::select_driver. It runs no kernel. Any thread may call these.

namespace gantry::dry_run {

/// One argument of a launch.
struct DecodedArgument {
  std::vector<std::byte> bytes;  ///< exactly what the kernel would receive
  std::string type;              ///< as far as the image tells: "const float*", ".u32", "20 bytes"
  std::string value;             ///< for people
};

/// A launch as the driver received it.
struct Launch {
  std::string kernel;                      ///< as the source spells it
  Dim3 grid;                               ///< in blocks
  Dim3 block;                              ///< in threads
  std::size_t shared_bytes = 0;            ///< dynamic shared memory for each block
  Dim3 cluster = {0U, 0U, 0U};             ///< in blocks; all 0 if none was given
  bool cooperative = false;                ///< as in `LaunchConfig`
  bool programmatic = false;               ///< as in `LaunchConfig`
  std::optional<int> priority = {};        ///< empty if none was given
  CUstream stream = nullptr;               ///< the stream that it was queued on
  CUmodule module = nullptr;               ///< the module that holds the kernel
  std::vector<DecodedArgument> arguments;  ///< in the order of the kernel's parameters

  /// Throws `ArgumentError` unless there is such an argument, with the size of `T`. Device memory
  /// is host memory here, so a pointer may be followed.
  template <class T>
  [[nodiscard]] T argument(std::size_t index) const {
    T value;
    std::memcpy(&value, bytes_of(index, sizeof value),
                sizeof value);  // NOLINT(bugprone-sizeof-expression,
                                // bugprone-multi-level-implicit-pointer-conversion)
    return value;
  }

  /// A variable of the kernel's module, as it is now. Throws `ArgumentError` if there is none.
  template <class T>
  [[nodiscard]] std::span<T> variable(std::string_view name) const {
    const std::span<std::byte> bytes = variable_bytes(name);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  /// The shape, and a line for each argument.
  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] const std::byte* bytes_of(std::size_t index, std::size_t size) const;
  [[nodiscard]] std::span<std::byte> variable_bytes(std::string_view name) const;
};

/// Finishes all queued work, and returns every launch since the last `reset`, in the order in
/// which they were queued.
std::vector<Launch> launches();

/// Calls `stand_in` in place of a kernel, when its stream gets there: as on a GPU, that may be as
/// late as the next wait. If it throws, the kernel has faulted. A template's name alone covers all
/// its instantiations.
void on_launch(std::string_view kernel, std::function<void(const Launch&)> stand_in);

/// Makes one call of a driver function, such as "cuMemAlloc", return `result`, after `skip` that
/// succeed. An empty name means any function. A sticky error stays with every live context.
void fail(std::string_view function, CUresult result, std::size_t skip = 0);

/// How often a driver function has been called since the last `reset`.
std::size_t calls(std::string_view function);

/// The number of live contexts, streams, events, graphs, modules, textures and allocations, for
/// finding leaks.
std::size_t live_objects();

/// Finishes all queued work, and forgets the launches, calls, stand-ins and failures.
void reset();

}  // namespace gantry::dry_run
