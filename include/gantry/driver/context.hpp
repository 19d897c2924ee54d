#pragma once

#include <gantry/detail/handle.hpp>
#include <gantry/driver/device.hpp>

namespace gantry {

namespace detail {
class ContextState;
}

/// A shared handle to a CUDA context, which any thread may use. Whatever is made from it keeps it
/// alive, makes it current when it needs to, and leaves the thread's context stack as it was.
class GANTRY_API Context {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  Context() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// The context that the runtime API, cuBLAS and PyTorch use too.
  static Context primary(Device device = 0, Where where = Where::current());

  /// A new context that shares nothing. `flags` are those of `cuCtxCreate`.
  static Context create(Device device = 0, unsigned flags = 0, Where where = Where::current());

  /// A green context: the primary context, with its memory, kernels and events, whose streams run
  /// kernels on only some of the device's multiprocessors. Those are counted from number `first`,
  /// and rounded up to whole groups. It takes a driver for CUDA 12.5 or later.
  static Context green(Device device, unsigned multiprocessors, unsigned first = 0,
                       Where where = Where::current());

  /// Borrows the context that is current on this thread. Throws if there is none.
  static Context current(Where where = Where::current());

  /// Borrows a context. Its owner must not destroy it while Gantry's objects use it.
  static Context borrow(CUcontext context, Where where = Where::current());

  /// The driver's handle, which is valid while this object or a copy lives.
  [[nodiscard]] CUcontext native() const noexcept;

  /// The GPU that it runs on.
  [[nodiscard]] Device device() const;

  /// How many its streams may use: all of the device's, unless it is green.
  [[nodiscard]] unsigned multiprocessors() const noexcept;

  /// Waits for all work in the context, and spoils no capture. A green context waits for its
  /// primary context too. As when memory is freed, other threads' launches are held up meanwhile.
  void synchronize(Where where = Where::current()) const;

  /// Lets kernels of this context use the memory of `peer`, pool buffers too. Doing so twice is no
  /// error.
  void enable_peer_access(const Context& peer, Where where = Where::current()) const;

  /// How much unused memory the pool of `Buffer{stream, count}` holds on to; 256 MiB at first. The
  /// rest goes back to the device at the next wait. A green context shares its primary context's
  /// pool.
  void set_pool_release_threshold(std::size_t bytes, Where where = Where::current()) const;

  /// Whether both are handles to the same context.
  friend bool operator==(const Context& a, const Context& b) noexcept {
    return a.state_.get() == b.state_.get();
  }

 private:
  friend detail::Access;
  explicit Context(detail::Shared<const detail::ContextState> state) : state_(state) {}

  detail::Shared<const detail::ContextState> state_;
};

/// Pushes a context for the sake of other code, and pops it at the end of the scope. Gantry's own
/// calls need none, though each is a little quicker inside one.
class GANTRY_API ContextScope {
 public:
  /// Pushes the context onto this thread's stack. Destroy the scope on the same thread.
  [[nodiscard]] explicit ContextScope(const Context& context,
                                      detail::Where where = detail::Where::current());
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  Context context_;
};

}  // namespace gantry
