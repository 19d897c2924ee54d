#pragma once

#include <string_view>
#include <utility>

#include <gantry/launch/function.hpp>

namespace gantry {

namespace detail {

/// The stream of a launch. A literal 0 is the default stream, as it is to the driver.
struct LocatedStream : Located<StreamRef> {
  using Located::Located;
  LocatedStream(const Stream& stream, Where caller = Where::current())
      : Located(StreamRef{stream, caller}, caller) {}
  LocatedStream(std::nullptr_t, Where caller = Where::current()) : Located(CUstream{}, caller) {}
};

struct LocatedQueue {
  template <class Same>
    requires std::is_same_v<Same, Batch>
  LocatedQueue(Same& batch, Where caller = Where::current())
      : queue(batch, caller), where(caller) {}
  template <class Same>
    requires std::is_same_v<Same, QueueRef>
  LocatedQueue(const Same& either, Where caller = Where::current())
      : queue(either), where(caller) {}

  QueueRef queue;
  Where where;
};

/// A function, and the report that accepted a signature for it.
struct Binding {
  Function function = {};
  Report report = Access::make<Report>(Shared<const ReportState>{});
};

GANTRY_API Binding bind(const Function& function, Signature signature, Where where);

}  // namespace detail

/// A kernel whose signature, such as `void(const float*, int)`, was checked when it was bound.
/// A shared handle for any thread; it keeps its module alive. Get one from `Module::kernel` or
/// `compile_kernel`:
///
///     auto scale = module.kernel<void(float*, float)>("scale");
///     scale(stream, {.grid = 1, .block = 256}, buffer, 0.5);
template <class Sig>
class Kernel {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  Kernel() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return static_cast<bool>(function()); }

  /// Checks and borrows a function that other code loaded; see `Function::adopt`.
  static Kernel adopt(const Context& context, CUfunction function, Where where = Where::current()) {
    return Kernel{detail::bind(Function::adopt(context, function, where),
                               detail::SignatureOf<Sig>::get(), where)};
  }

  /// The same for a kernel of a `CUlibrary`.
  template <std::same_as<CUkernel> Handle>
  static Kernel adopt(const Context& context, Handle kernel, Where where = Where::current()) {
    return adopt(context, detail::function_of(context, kernel, where), where);
  }

  /// Converts the arguments to the declared types, and queues the kernel. They are copied before it
  /// returns. `stream` is a `Stream`, or anything else that makes a `StreamRef`. Throws
  /// `ArgumentError` for a value, a shape or a stream that cannot be right.
  template <class... Args>
  void operator()(detail::LocatedStream stream, const LaunchConfig& config,
                  Args&&... arguments) const {
    detail::with_converted(
        typename detail::SignatureOf<Sig>::List{}, name_, stream.where,
        [&](const void** values) {
          const detail::FunctionState& function = state(stream.where);
          if (detail::is_plain(config)) {
            detail::launch_plain(function, {stream.value, config.grid, config.block,
                                            config.shared_bytes, values, stream.where});
          } else {
            // A copy, so that the caller's need not be stored on the way to the branch above.
            detail::launch(function, stream.value, LaunchConfig{config}, values, stream.where);
          }
        },
        std::forward<Args>(arguments)...);
  }

  /// The same for a `Batch`, which queues it when it is submitted, or for a `QueueRef`.
  template <class... Args>
  void operator()(detail::LocatedQueue queue, const LaunchConfig& config,
                  Args&&... arguments) const {
    const std::size_t extents[] = {detail::extent_of(arguments)..., 0};
    detail::with_converted(
        typename detail::SignatureOf<Sig>::List{}, name_, queue.where,
        [&](const void** values) {
          detail::launch(state(queue.where), queue.queue, config, values, extents, queue.where);
        },
        std::forward<Args>(arguments)...);
  }

  /// The context that it was loaded or adopted in.
  [[nodiscard]] const Context& context(Where where = Where::current()) const {
    return function().context(where);
  }

  /// What the driver said of it when it was loaded.
  [[nodiscard]] KernelResources resources() const noexcept { return function().resources(); }

  /// The number of threads in a block that keeps the most threads resident.
  [[nodiscard]] unsigned best_block_size(std::size_t shared_bytes = 0,
                                         Where where = Where::current()) const {
    return function().best_block_size(shared_bytes, where);
  }

  /// How many such blocks its context holds at once, which is the largest cooperative grid.
  [[nodiscard]] unsigned resident_blocks(const Dim3& block, std::size_t shared_bytes = 0,
                                         Where where = Where::current()) const {
    return function().resident_blocks(block, shared_bytes, where);
  }

  /// The same on the multiprocessors of a green context, or of its primary context.
  [[nodiscard]] unsigned resident_blocks(const Context& context, const Dim3& block,
                                         std::size_t shared_bytes = 0,
                                         Where where = Where::current()) const {
    return function().resident_blocks(context, block, shared_bytes, where);
  }

  /// It is `ok()`, but may have warnings, and says what could not be proved.
  [[nodiscard]] const Report& report() const {
    state({});
    return binding_.report;
  }

  /// The untyped kernel beneath.
  [[nodiscard]] const Function& function() const noexcept { return binding_.function; }

  /// As the source spells it.
  [[nodiscard]] std::string_view name() const noexcept { return name_; }

  /// The driver's handle, which is valid while the module is loaded.
  [[nodiscard]] CUfunction native() const noexcept { return binding_.function.native(); }

 private:
  friend detail::Access;
  explicit Kernel(const detail::Binding& binding)
      : binding_(binding), name_(binding.function.name()) {}

  const detail::FunctionState& state(Where where) const {
    return detail::Access::state(binding_.function).require("kernel", where);
  }

  detail::Binding binding_;
  std::string_view name_;
};

}  // namespace gantry
