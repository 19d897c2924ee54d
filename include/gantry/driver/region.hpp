#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <gantry/driver/stream.hpp>

namespace gantry {

/// The kind of memory behind a `Buffer` or a `View`.
enum class Memory : std::uint8_t {
  device,   ///< the device can reach it; the host may not
  pinned,   ///< page-locked host memory, which the device can reach
  managed,  ///< migrates to whichever side touches it
};

namespace detail {

/// A size, from any integer. A negative one becomes too large for any memory, and is refused so.
struct Count {
  template <class I>
    requires(std::is_convertible_v<I, std::size_t> && !std::is_floating_point_v<I>)
  constexpr Count(I count) noexcept : value(static_cast<std::size_t>(count)) {}

  std::size_t value;
};

/// Untyped memory that the device can reach: what every buffer, view and variable copies through.
struct Region {
  const ContextState* context = nullptr;
  std::uint64_t address = 0;
  std::size_t element_size = 1;
  std::size_t width = 0;  ///< elements in a row
  std::size_t rows = 1;
  std::size_t pitch = 0;  ///< bytes from one row to the next
  std::string_view name = "the buffer";
  std::size_t slices = 1;
  std::size_t slice_rows = 0;  ///< rows from one slice to the next, if there are several

  [[nodiscard]] std::size_t size() const noexcept { return width * rows * slices; }
};

/// From its first element to its last, with the padding between. It is 0 for null.
inline std::size_t bytes_spanned(const Region* region) noexcept {
  if (region == nullptr || region->size() == 0) return 0;
  const std::size_t last_row = ((region->slices - 1) * region->slice_rows) + region->rows - 1;
  return (last_row * region->pitch) + (region->width * region->element_size);
}

GANTRY_API Unique<const Region> allocate(const Context& context, Memory memory,
                                         std::size_t element_size, std::size_t count, Where where);
GANTRY_API Unique<const Region> allocate_on(const Stream& stream, std::size_t element_size,
                                            std::size_t count, Where where);
GANTRY_API Unique<const Region> register_host(const Context& context, void* memory,
                                              std::size_t element_size, std::size_t count,
                                              Where where);
/// New memory of the same kind as `old`, which is a `Buffer`'s, with as many of
/// its elements as fit. `old` may be destroyed on return.
GANTRY_API Unique<const Region> reallocate(const Region& old, const Stream& stream,
                                           std::size_t count, Where where);
GANTRY_API Unique<const Region> allocate_pitched(const Context& context, std::size_t element_size,
                                                 std::size_t width, std::size_t height,
                                                 std::size_t depth, Where where);

/// Elements `first` to `first + count` of a single row.
GANTRY_API Region slice(const Region& whole, std::size_t first, std::size_t count, Where where);

/// The bytes of a single row as elements of another size and alignment.
GANTRY_API Region reinterpret(const Region& whole, std::size_t element_size, std::size_t alignment,
                              Where where);

GANTRY_API void upload(const Region& to, QueueRef queue, const void* from, std::size_t count,
                       Where where);
GANTRY_API void download(const Region& from, StreamRef stream, void* to, std::size_t count,
                         Where where);
GANTRY_API void copy(const Region& to, const Region& from, QueueRef queue, Where where);
GANTRY_API void fill(const Region& to, QueueRef queue, const void* element, Where where);

}  // namespace detail
}  // namespace gantry
