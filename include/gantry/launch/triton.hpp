#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <gantry/launch/module.hpp>

namespace gantry {

/// What Triton decided when it compiled a kernel. `gantry bind` copies it from Triton's files.
struct TritonMetadata {
  unsigned warps = 4;  ///< `num_warps`; a block has 32 times as many threads
  /// The blocks that run one program together.
  Dim3 cluster = {};
  std::size_t shared_bytes = 0;  ///< dynamic shared memory for each block
  /// Global memory for each block. If there is any, the signature ends in a pointer to it.
  std::size_t scratch_bytes = 0;
  /// Up to 2 pointers that follow the signature's parameters, and stay null.
  unsigned unused_pointers = 0;
  bool cooperative = false;   ///< as in `LaunchConfig`
  bool programmatic = false;  ///< as in `LaunchConfig`
  /// For each parameter, a power of two that the code assumes its value or address is a multiple
  /// of.
  std::vector<unsigned> divisibility = {};
};

namespace detail {

/// The arguments of a launch, converted, with the `extent_of` each.
struct TritonArguments {
  Signature signature;
  const void** values;
  const std::size_t* extents;
};

/// `signatures` has one for each number of unused pointers.
GANTRY_API Binding bind_triton(const Function& function, std::span<const Signature> signatures,
                               const TritonMetadata& metadata, Where where);
GANTRY_API std::size_t triton_scratch_bytes(const TritonMetadata& metadata, const Dim3& grid,
                                            Where where);
GANTRY_API void launch_triton(const Function& function, const TritonMetadata& metadata,
                              const QueueRef& queue, const Dim3& grid,
                              const TritonArguments& arguments, Where where);

}  // namespace detail

template <class Sig>
class TritonKernel;

/// A kernel that Triton compiled, launched as Triton would: with a grid of programs and its own
/// arguments. Like a `Kernel`, it is checked when it is bound, and any thread may call it.
template <class... Params>
class TritonKernel<void(Params...)> {
  using Where = detail::Where;
  using Own = detail::SignatureOf<void(Params...)>;

 public:
  /// Makes an empty one, to be assigned later.
  TritonKernel() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return static_cast<bool>(function()); }

  /// Binds the kernel. Throws `SignatureError` if it is missing or does not match.
  TritonKernel(const Module& module, std::string_view name, TritonMetadata metadata,
               Where where = Where::current())
      : metadata_(std::move(metadata)),
        binding_(bind(module.function(name, where), metadata_, where)),
        name_(binding_.function.name()) {}

  /// Queues the kernel on a stream or a batch. Throws `ArgumentError` as `Kernel` does, and for an
  /// argument that is not the multiple that the code assumes, or scratch memory that is too small.
  template <class... Args>
  void operator()(detail::LocatedStream stream, const Dim3& grid, Args&&... arguments) const {
    launch(stream.value, grid, stream.where, std::forward<Args>(arguments)...);
  }

  /// The same for a `Batch` or a `QueueRef`.
  template <class... Args>
  void operator()(detail::LocatedQueue queue, const Dim3& grid, Args&&... arguments) const {
    launch(queue.queue, grid, queue.where, std::forward<Args>(arguments)...);
  }

  /// How much scratch memory a launch of that grid needs.
  [[nodiscard]] std::size_t scratch_bytes(const Dim3& grid, Where where = Where::current()) const {
    return detail::triton_scratch_bytes(metadata_, grid, where);
  }

  /// The untyped kernel beneath.
  [[nodiscard]] const Function& function() const noexcept { return binding_.function; }

 private:
  static detail::Binding bind(const Function& function, const TritonMetadata& metadata,
                              Where where) {
    const detail::Signature signatures[] = {
        Own::get(), detail::SignatureOf<void(Params..., void*)>::get(),
        detail::SignatureOf<void(Params..., void*, void*)>::get()};
    return detail::bind_triton(function, signatures, metadata, where);
  }

  template <class... Args>
  void launch(const QueueRef& queue, const Dim3& grid, Where where, Args&&... arguments) const {
    const std::size_t extents[] = {detail::extent_of(arguments)..., 0, 0};
    detail::with_converted(
        detail::TypeList<Params..., void*, void*>{}, name_, where,
        [&](const void** values) {
          detail::launch_triton(binding_.function, metadata_, queue, grid,
                                {Own::get(), values, extents}, where);
        },
        std::forward<Args>(arguments)..., nullptr, nullptr);
  }

  TritonMetadata metadata_;
  detail::Binding binding_;
  std::string_view name_;
};

}  // namespace gantry
