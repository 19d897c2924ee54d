#pragma once

#include <concepts>
#include <initializer_list>
#include <span>
#include <string_view>

#include <gantry/abi/pack.hpp>
#include <gantry/check/report.hpp>
#include <gantry/driver/stream.hpp>
#include <gantry/launch/argument.hpp>
#include <gantry/launch/config.hpp>

namespace gantry {

namespace detail {

class FunctionState;

/// A launch whose arguments have been checked, and whose configuration `is_plain`.
struct PlainLaunch {
  StreamRef stream;
  Dim3 grid;
  Dim3 block;
  std::size_t shared_bytes;
  const void** arguments;
  Where where;
};

// These check the stream and the configuration, and launch or record.
GANTRY_API void launch_plain(const FunctionState& function, const PlainLaunch& request);
GANTRY_API void launch(const FunctionState& function, const QueueRef& queue,
                       const LaunchConfig& config, const void** arguments, Where where);
/// `extents` has the `extent_of` each argument.
GANTRY_API void launch(const FunctionState& function, const QueueRef& queue,
                       const LaunchConfig& config, const void** arguments,
                       const std::size_t* extents, Where where);

GANTRY_API CUfunction function_of(const Context& context, CUkernel kernel, Where where);

}  // namespace detail

/// What a kernel was compiled to need.
struct KernelResources {
  unsigned registers = 0;               ///< for each thread
  unsigned max_threads = 0;             ///< in a block
  std::size_t static_shared_bytes = 0;  ///< for each block
  std::size_t local_bytes = 0;          ///< for each thread
};

/// A kernel whose signature is known only at run time. Each new list of argument types is checked
/// as a `Kernel`'s signature is, and throws `SignatureError`. A shared handle for any thread.
class GANTRY_API Function {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  Function() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// Borrows a function that other code loaded in `context`, and must keep loaded. The evidence is
  /// its sizes and its name, which take a driver for CUDA 12.4 or later.
  static Function adopt(const Context& context, CUfunction function,
                        Where where = Where::current());

  /// The same for a kernel of a `CUlibrary`, which is loaded into `context` if it is not there yet.
  template <std::same_as<CUkernel> Handle>
  static Function adopt(const Context& context, Handle kernel, Where where = Where::current()) {
    return adopt(context, detail::function_of(context, kernel, where), where);
  }

  /// Queues the kernel, and does not wait. The arguments are copied before it returns. Throws
  /// `SignatureError` if their types do not match, and `ArgumentError` for a wrong shape or stream.
  void operator()(QueueRef stream, const LaunchConfig& config, std::span<const Argument> arguments,
                  Where where = Where::current()) const;

  /// The same for arguments in braces.
  void operator()(QueueRef stream, const LaunchConfig& config,
                  std::initializer_list<Argument> arguments, Where where = Where::current()) const {
    (*this)(stream, config, std::span<const Argument>{arguments.begin(), arguments.size()}, where);
  }

  /// The same for the result of `pack`.
  void operator()(QueueRef stream, const LaunchConfig& config, const PackedArguments& arguments,
                  Where where = Where::current()) const;

  /// What the check of a launch with these arguments finds, and what it cannot prove. Nothing is
  /// launched, and a mismatch is not thrown.
  [[nodiscard]] Report report(std::span<const Argument> arguments,
                              Where where = Where::current()) const;

  /// The same for arguments in braces.
  [[nodiscard]] Report report(std::initializer_list<Argument> arguments,
                              Where where = Where::current()) const {
    return report(std::span<const Argument>{arguments.begin(), arguments.size()}, where);
  }

  /// The context that it was loaded or adopted in.
  [[nodiscard]] const Context& context(Where where = Where::current()) const;

  /// What the driver said of it when it was loaded.
  [[nodiscard]] KernelResources resources() const noexcept;

  /// The number of threads in a block that keeps the most threads resident.
  [[nodiscard]] unsigned best_block_size(std::size_t shared_bytes = 0,
                                         Where where = Where::current()) const;

  /// How many such blocks its context holds at once, which is the largest cooperative grid.
  [[nodiscard]] unsigned resident_blocks(const Dim3& block, std::size_t shared_bytes = 0,
                                         Where where = Where::current()) const;

  /// The same on the multiprocessors of a green context, or of its primary context.
  [[nodiscard]] unsigned resident_blocks(const Context& context, const Dim3& block,
                                         std::size_t shared_bytes = 0,
                                         Where where = Where::current()) const;

  /// As the source spells it.
  [[nodiscard]] std::string_view name() const noexcept;

  /// The driver's handle, which is valid while the module is loaded.
  [[nodiscard]] CUfunction native() const noexcept;

 private:
  friend detail::Access;
  explicit Function(detail::Shared<const detail::FunctionState> state) : state_(state) {}

  detail::Shared<const detail::FunctionState> state_;
};

}  // namespace gantry
