#pragma once

#include <cstddef>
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
  template <class T>
    requires(!std::is_same_v<std::remove_cvref_t<T>, Argument>)
  Argument(T&& value) {  // NOLINT(bugprone-forwarding-reference-overload)
    assign(std::forward<T>(value));
  }

  /// A struct that has no C++ type in this program. Only its size can be checked.
  static Argument from_bytes(std::span<const std::byte> bytes,
                             detail::Where where = detail::Where::current());

 private:
  friend detail::Access;
  Argument() = default;

  template <class T>
  void assign(T&& value) {
    using Given = std::remove_cvref_t<T>;
    if constexpr (detail::HasDeviceForm<T>) {
      assign(ToDevice<Given>::convert(std::forward<T>(value)));
    } else if constexpr (std::is_null_pointer_v<Given>) {
      assign(DevicePtr<void>{});
    } else if constexpr (std::is_pointer_v<std::decay_t<T>>) {
      assign(detail::convert_pointer<void>(value));  // says why not
    } else {
      state_.type = &detail::parameter_type<Given>();
      state_.bytes.assign(reinterpret_cast<const char*>(__builtin_addressof(value)), sizeof(Given));
    }
  }

  struct {
    const detail::Type* type = nullptr;
    std::string bytes;  // a string keeps small values without allocating
  } state_;
};

}  // namespace gantry
