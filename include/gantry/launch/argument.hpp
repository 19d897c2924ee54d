#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include <gantry/abi/convert.hpp>
#include <gantry/detail/handle.hpp>

namespace gantry {

/// A copy of a value, with its type, for a `Function`. With no declared signature there is nothing
/// to convert to: `2.0` is a `double`, and is refused for a `float`. It keeps no buffer alive.
class GANTRY_API Argument {
 public:
  /// From anything that a parameter accepts. `nullptr` is a `void*`.
  template <class T, class = void>
    requires(!std::is_same_v<std::remove_cvref_t<T>, Argument>)
  Argument(T&& value)  // NOLINT(bugprone-forwarding-reference-overload)
      : state_(hold<detail::HasExtent<std::remove_cvref_t<T>>>(detail::extent_of(value),
                                                               std::forward<T>(value))) {}

  /// A struct that has no C++ type in this program. Only its size can be checked.
  static Argument from_bytes(std::span<const std::byte> bytes,
                             detail::Where where = detail::Where::current());

 private:
  friend detail::Access;
  Argument() = default;

  struct State {
    /// So few that a pointer and its extent need no allocation.
    static constexpr std::size_t extent_bytes = 7;

    const detail::Type* type = nullptr;
    std::string bytes = {};  ///< the value; after that, the extent of a buffer or a view
  };

  template <bool HasExtent, class T>
  static State hold(std::uint64_t extent, T&& value) {
    using Given = std::remove_cvref_t<T>;
    if constexpr (detail::HasDeviceForm<T>) {
      return hold<HasExtent>(extent, ToDevice<Given>::convert(std::forward<T>(value)));
    } else if constexpr (std::is_null_pointer_v<Given>) {
      return hold<HasExtent>(extent, DevicePtr<void>{});
    } else if constexpr (std::is_pointer_v<std::decay_t<T>>) {
      detail::check_argument<detail::NoIndex, void*, T, detail::Mismatch::host_pointer>();
      return {};
    } else if constexpr (HasExtent && detail::Pointer<Given>) {
      const std::uint64_t words[] = {value.address(), extent};
      return {&detail::parameter_type<Given>(),
              {reinterpret_cast<const char*>(words), sizeof(Given) + State::extent_bytes}};
    } else {
      return {&detail::parameter_type<Given>(),
              {reinterpret_cast<const char*>(__builtin_addressof(value)), sizeof(Given)}};
    }
  }

  State state_;
};

}  // namespace gantry
