#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <gantry/detail/handle.hpp>
#include <gantry/detail/path.hpp>
#include <gantry/error.hpp>
#include <gantry/image/arch.hpp>

namespace gantry {

namespace detail {
class ImageState;
}

/// The form of one piece of code.
enum class Format : std::uint8_t {
  ptx,    ///< text, which the driver compiles for the GPU that loads it
  cubin,  ///< machine code for one architecture
  other,  ///< an entry that Gantry cannot read, such as LTO IR
};

/// Where a module's variable lives.
enum class Space : std::uint8_t { constant, global, shared, reference };

/// Defined in <gantry/image/contents.hpp>.
struct ImageEntry;

/// A file that cannot be read, or is not the GPU code that it should be.
class GANTRY_API ImageError : public Error {
 public:
  /// `line` and `column` are for a fault in PTX.
  explicit ImageError(const std::string& message, std::size_t line = 0, std::size_t column = 0,
                      std::source_location where = {})
      : Error(message, where), line_(line), column_(column) {}

  /// The line of the PTX, counted from 1. It and the column are 0 for any other fault.
  [[nodiscard]] std::size_t line() const noexcept { return line_; }

  /// Counted from 1, like the line.
  [[nodiscard]] std::size_t column() const noexcept { return column_; }

 private:
  std::size_t line_;
  std::size_t column_;
};

/// GPU code in host memory: PTX, a cubin, a fatbin, or the fatbins in an executable, library,
/// object file or static archive of Linux or Windows, told apart by content. It needs no driver.
/// A shared, immutable handle that any thread may use. Bad input throws `ImageError`.
class GANTRY_API Image {
 public:
  /// Makes an empty one, to be assigned later.
  Image() noexcept = default;

  /// False if it is empty.
  explicit operator bool() const noexcept { return state_.get() != nullptr; }

  /// A fatbin or host binary of 16 MiB or more is mapped, and must not be overwritten in place.
  static Image from_file(const detail::Path& path, detail::Where where = detail::Where::current());

  /// Copies the bytes. `name` is what messages call them. PTX needs no closing NUL.
  static Image from_memory(std::string_view bytes, std::string_view name = "<memory>",
                           detail::Where where = detail::Where::current());

  /// The same for raw bytes.
  static Image from_memory(std::span<const std::byte> bytes, std::string_view name = "<memory>",
                           detail::Where where = detail::Where::current());

  /// The same for an array such as `xxd -i` writes.
  static Image from_memory(std::span<const unsigned char> bytes, std::string_view name = "<memory>",
                           detail::Where where = detail::Where::current());

  /// The same for a container of `char`, such as a vector.
  template <class Chars>
    requires(std::is_convertible_v<const Chars&, std::span<const char>> &&
             !std::is_convertible_v<const Chars&, std::string_view>)
  static Image from_memory(const Chars& bytes, std::string_view name = "<memory>",
                           detail::Where where = detail::Where::current()) {
    return from_memory(std::as_bytes(std::span<const char>{bytes}), name, where);
  }

  /// The path, or the name that it was given. Messages call it that.
  [[nodiscard]] std::string_view name() const noexcept;

  /// The whole image, fit to save. PTX is plain ASCII with LF line ends, and a NUL follows the
  /// view.
  [[nodiscard]] std::string_view bytes() const noexcept;

  /// The compiler's warnings, if the image came from `compile`.
  [[nodiscard]] std::string_view warnings() const noexcept;

  /// 1 for PTX or a cubin.
  [[nodiscard]] std::size_t entry_count() const noexcept;

  /// An entry of a fatbin is unpacked and read at its first use, which may throw.
  [[nodiscard]] const ImageEntry& entry(std::size_t index = 0,
                                        detail::Where where = detail::Where::current()) const;

 private:
  friend detail::Access;
  explicit Image(detail::Shared<const detail::ImageState> state) : state_(state) {}

  detail::Shared<const detail::ImageState> state_;
};

}  // namespace gantry
