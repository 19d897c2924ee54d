#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include <gantry/abi/abi.hpp>
#include <gantry/abi/convert.hpp>
#include <gantry/detail/handle.hpp>

namespace gantry {

namespace detail {
struct PackedState;
}

/// A kernel's parameter buffer, with its own copy of every argument. Padding is zero, and there is
/// none after the last parameter.
///
/// Where a parameter is aligned to more than 16 bytes, offsets depend on the GPU architecture.
/// Unless they were packed for a known one, such arguments can still be launched through a
/// `Function`, but `data`, `size` and `offset` throw `ArgumentError`.
class GANTRY_API PackedArguments {
 public:
  /// The buffer for `CU_LAUNCH_PARAM_BUFFER_POINTER`. It lasts as long as this object or a copy.
  [[nodiscard]] const std::byte* data(detail::Where where = detail::Where::current()) const;

  /// The size in bytes, for `CU_LAUNCH_PARAM_BUFFER_SIZE`.
  [[nodiscard]] std::size_t size(detail::Where where = detail::Where::current()) const;

  /// Where a parameter starts, in bytes. Throws `ArgumentError` if there is no such parameter.
  [[nodiscard]] std::size_t offset(std::size_t parameter,
                                   detail::Where where = detail::Where::current()) const;

  /// The number of parameters.
  [[nodiscard]] std::size_t count() const noexcept;

  /// The data model that the arguments were laid out for.
  [[nodiscard]] Abi abi() const noexcept;

 private:
  friend detail::Access;
  explicit PackedArguments(detail::Shared<const detail::PackedState> state) : state_(state) {}

  detail::Shared<const detail::PackedState> state_;
};

namespace detail {
GANTRY_API PackedArguments pack(Abi abi, Signature signature, const void* const* values,
                                Where where);
}

/// Converts the arguments as a launch would and lays them out for `abi`. It needs no driver.
/// Throws `ArgumentError` for a value or address that does not fit, and for a struct whose layout
/// under `abi` cannot be derived.
template <class Sig, class... Args>
PackedArguments pack(detail::Located<Abi> abi, Args&&... arguments) {
  using Described = detail::SignatureOf<Sig>;
  return detail::with_converted(
      typename Described::List{}, "pack", abi.where,
      [&](const void* const* values) {
        return detail::pack(abi.value, Described::get(), values, abi.where);
      },
      std::forward<Args>(arguments)...);
}

}  // namespace gantry
