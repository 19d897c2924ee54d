#pragma once

#include <memory>  // Programs may count on getting it from here.
#include <string_view>

#include <gantry/image/image.hpp>
#include <gantry/launch/kernel.hpp>
#include <gantry/launch/variable.hpp>

namespace gantry {

class Texture;

namespace detail {
class ModuleState;
}

/// An image loaded into a context. A shared handle for any thread. When the last handle to it or to
/// its kernels and variables goes, it waits for the context's queued work and is unloaded.
///
/// A name is as in the file or as in the source: `k`, `ns::k`, `k<float>`. One that is missing, or
/// does not match the host's type, throws `SignatureError`.
class GANTRY_API Module {
  using Where = detail::Where;

 public:
  /// Makes an empty one, to be assigned later.
  Module() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// Loads the entry that suits the device best. Throws `DriverError` if none does. A host binary
  /// has a fatbin for each source file, which is loaded when something in it is first bound.
  Module(const Context& context, const Image& image, Where where = Where::current());

  /// Checks the kernel against the signature, and binds it. The signature tells overloads apart.
  template <class Sig>
  [[nodiscard]] Kernel<Sig> kernel(std::string_view name, Where where = Where::current()) const {
    return detail::Access::make<Kernel<Sig>>(bind(name, detail::SignatureOf<Sig>::get(), where));
  }

  /// Binds a kernel without a signature. To choose among overloads, write the parameters too:
  /// `k(float*, int)`.
  [[nodiscard]] Function function(std::string_view name, Where where = Where::current()) const;

  /// Binds a `__constant__` variable. `float[]` takes whatever length the module has.
  template <class T>
  [[nodiscard]] Constant<T> constant(std::string_view name, Where where = Where::current()) const {
    return variable<Constant<T>>(name, Space::constant, detail::variable_type<T>(), where);
  }

  /// Binds a `__device__` variable, whose type is given as for `constant`.
  template <class T>
  [[nodiscard]] Global<T> global(std::string_view name, Where where = Where::current()) const {
    return variable<Global<T>>(name, Space::global, detail::variable_type<T>(), where);
  }

  /// Gives a texture reference of old PTX the memory and the sampling of a texture, which it keeps
  /// alive. It holds for launches that are queued from now on.
  void bind_texture(std::string_view name, const Texture& texture,
                    Where where = Where::current()) const;

  /// The context that it is loaded in.
  [[nodiscard]] const Context& context() const noexcept;

  /// The image that it was loaded from.
  [[nodiscard]] const Image& image() const noexcept;

  /// The driver's module, which this object still owns. Throws `ArgumentError` for a host binary
  /// with code from several files.
  [[nodiscard]] CUmodule native(Where where = Where::current()) const;

  /// The entry that it was loaded from. Throws as `native` does.
  [[nodiscard]] const ImageEntry& entry(Where where = Where::current()) const;

 private:
  friend detail::Access;

  [[nodiscard]] detail::Binding bind(std::string_view name, detail::Signature signature,
                                     Where where) const;
  [[nodiscard]] detail::Shared<const detail::Region> locate(std::string_view name, Space space,
                                                            const detail::Type& type,
                                                            std::size_t element_size,
                                                            Where where) const;

  template <class Handle>
  Handle variable(std::string_view name, Space space, const detail::Type& type, Where where) const {
    return detail::Access::make<Handle>(
        locate(name, space, type, detail::element_size<typename Handle::Element>(), where));
  }

  detail::Shared<const detail::ModuleState> state_;
};

}  // namespace gantry
