// Memory in rows and slices: its parts, copies between them, and fills.

#include <algorithm>

#include <gantry/driver/pitched_buffer.hpp>

#include "detail/format.hpp"
#include "driver/memory/transfer.hpp"

namespace gantry::detail {
namespace {

std::string extent_text(const Region& region) {
  return str_format("{} x {} x {}", region.width, region.rows, region.slices);
}

/// Whether two boxes share an element. It is sure only for two with the same pitches, as parts of
/// one have.
bool share_an_element(const Region& a, const Region& b) {
  if (a.address > b.address) return share_an_element(b, a);
  if (a.pitch != b.pitch || a.slice_rows != b.slice_rows) return a.address == b.address;
  const std::uint64_t distance = b.address - a.address;
  const std::size_t row_bytes = a.width * a.element_size;
  const auto rows_meet = [&](std::uint64_t rows) {
    const std::uint64_t slices = rows / a.slice_rows;
    const std::uint64_t rest = rows % a.slice_rows;
    return (rest < a.rows && slices < a.slices) ||
           (a.slice_rows - rest < a.rows && slices + 1 < a.slices);
  };
  const std::uint64_t across = distance % a.pitch;
  return (across < row_bytes && rows_meet(distance / a.pitch)) ||
         (a.pitch - across < row_bytes && rows_meet((distance / a.pitch) + 1));
}

}  // namespace

std::size_t checked_product(std::size_t a, std::size_t b, Where where) {
  if (b == 0 || a <= SIZE_MAX / b) return a * b;
  throw ArgumentError(str_format("{} times {} overflows a size; was a count negative?", a, b),
                      where);
}

std::size_t pitch_in_elements(const Region& region, Where where) {
  if (region.pitch % region.element_size == 0) return region.pitch / region.element_size;
  throw ArgumentError(
      str_format(
          "the pitch of {} bytes is no whole number of {}-byte elements; step by pitch_bytes()",
          region.pitch, region.element_size),
      where);
}

Region checked_rows(const Region& region, Where where) {
  checked_product(checked_product(region.pitch, region.rows, where), region.slices, where);
  const std::size_t row_bytes = checked_product(region.width, region.element_size, where);
  if (region.pitch >= row_bytes) return region;
  throw ArgumentError(
      str_format("a pitch of {} bytes is less than a row of {} elements, which takes {}; "
                 "a pitch counts bytes",
                 region.pitch, region.width, row_bytes),
      where);
}

Region part_of(const Region& whole, const Box& box, Where where) {
  const auto fits = [](std::size_t first, std::size_t count, std::size_t size) {
    return first <= size && count <= size - first;
  };
  if (!fits(box.x, box.width, whole.width) || !fits(box.y, box.height, whole.rows) ||
      !fits(box.z, box.depth, whole.slices)) {
    throw ArgumentError(
        str_format("{} is {}, so it has no {} x {} x {} from ({}, {}, {})", whole.name,
                   extent_text(whole), box.width, box.height, box.depth, box.x, box.y, box.z),
        where);
  }
  Region part = whole;
  part.address +=
      (((box.z * whole.slice_rows) + box.y) * whole.pitch) + (box.x * whole.element_size);
  part.width = box.width;
  part.rows = box.height;
  part.slices = box.depth;
  return part;
}

void require_shape(const Region& to, const Region& from, Where where) {
  if (to.width == from.width && to.rows == from.rows && to.slices == from.slices) return;
  throw ArgumentError(str_format("the destination is {}, but the source is {}; nothing was copied",
                                 extent_text(to), extent_text(from)),
                      where);
}

void copy_rows(const Region& to, const Region& from, StreamRef stream, Where where) {
  require_shape(to, from, where);
  if (to.size() == 0) return;
  if (share_an_element(to, from))
    throw ArgumentError("the source and the destination of a copy overlap; nothing was copied",
                        where);
  const StreamOperation call{*to.context, "copying to", to.name, stream, where};
  call.require_alive(*from.context);
  enqueue_copy(call, to, from);
}

void fill_rows(const Region& to, bool owns_padding, StreamRef stream, const void* element,
               Where where) {
  if (to.size() == 0) return;
  Region run = part_of(to, {.width = to.width}, where);
  const bool has_no_padding =
      to.pitch == to.width * to.element_size && (to.slices == 1 || to.rows == to.slice_rows);
  if (has_no_padding || (owns_padding && to.pitch % to.element_size == 0)) {
    run.width = bytes_spanned(&to) / to.element_size;
    return fill(run, stream, element, where);
  }

  // Fill one row, then double the rows that are done, and then the slices.
  fill(run, stream, element, where);
  for (std::size_t done = 1; done < to.rows; done *= 2) {
    const std::size_t count = std::min(done, to.rows - done);
    copy_rows(part_of(to, {.y = done, .width = to.width, .height = count}, where),
              part_of(to, {.width = to.width, .height = count}, where), stream, where);
  }
  for (std::size_t done = 1; done < to.slices; done *= 2) {
    const std::size_t count = std::min(done, to.slices - done);
    copy_rows(part_of(to, {.z = done, .width = to.width, .height = to.rows, .depth = count}, where),
              part_of(to, {.width = to.width, .height = to.rows, .depth = count}, where), stream,
              where);
  }
}

}  // namespace gantry::detail
