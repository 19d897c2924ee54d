#pragma once

#include <type_traits>

// A framework may have included a copy of its own, as PyTorch's <ATen/dlpack.h> is.
#if !defined(DLPACK_DLPACK_H_)
#include <dlpack/dlpack.h>
#endif

#include <gantry/abi/describe.hpp>
#include <gantry/driver/foreign_tensor.hpp>
#include <gantry/driver/view.hpp>

namespace gantry {

/// A tensor of PyTorch, CuPy, JAX or any other DLPack producer, as a view that a kernel accepts.
/// Throws `ArgumentError` unless its elements are `T`s, the context's device can reach it, and it
/// is contiguous in row-major order. The tensor and the context must outlive the view.
template <class T>
[[nodiscard]] View<T> from_dlpack(const Context& context, const DLTensor& tensor,
                                  detail::Where where = detail::Where::current()) {
  const detail::ForeignTensor plain{device_ptr(tensor.data).address() + tensor.byte_offset,
                                    static_cast<int>(tensor.device.device_type),
                                    tensor.device.device_id,
                                    tensor.dtype.code,
                                    tensor.dtype.bits,
                                    tensor.dtype.lanes,
                                    tensor.ndim,
                                    tensor.shape,
                                    tensor.strides};
  return detail::Access::make<View<T>>(detail::region_of(
      context, plain, detail::outline_of<std::remove_const_t<T>>, sizeof(T), alignof(T), where));
}

/// The same for a managed tensor, whose deleter stays yours to call.
template <class T>
[[nodiscard]] View<T> from_dlpack(const Context& context, const DLManagedTensor& tensor,
                                  detail::Where where = detail::Where::current()) {
  return from_dlpack<T>(context, tensor.dl_tensor, where);
}

#if defined(DLPACK_FLAG_BITMASK_READ_ONLY)
/// Also throws if the tensor is read-only and `T` is not const.
template <class T>
[[nodiscard]] View<T> from_dlpack(const Context& context, const DLManagedTensorVersioned& tensor,
                                  detail::Where where = detail::Where::current()) {
  if (tensor.version.major != DLPACK_MAJOR_VERSION)
    throw ArgumentError("the tensor is of another major version of DLPack", where);
  if (!std::is_const_v<T> && (tensor.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
    throw ArgumentError("the tensor is read-only, so its element type must be const", where);
  return from_dlpack<T>(context, tensor.dl_tensor, where);
}
#endif

template <class T, class Tensor>
View<T> from_dlpack(const Context&& temporary, const Tensor& tensor,
                    detail::Where where = {}) = delete;

}  // namespace gantry
