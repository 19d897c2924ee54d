#include <algorithm>
#include <cstring>

#include "image/bytes.hpp"
#include "image/fatbin.hpp"
#include "image/readers.hpp"

namespace gantry::detail {

std::string_view extent_of_image(const void* image) {
  const auto* start = static_cast<const char*>(image);
  std::size_t known = 0;
  while (known < 4 && start[known] != '\0') ++known;
  const std::string_view mark{start, known};
  if (mark == "\xb1\x43\x62\x46") {  // nvcc's wrapper, which points to a fatbin
    return extent_of_image(Bytes{{start, 16}, "the wrapper"}.at<const void*>(8));
  }
  if (is_fatbin(mark)) {
    const Bytes header{{start, 16}, "the header"};
    return {start, header.at<std::uint16_t>(6) + header.at<std::size_t>(8)};
  }
  if (!is_elf(mark)) return start;

  // A cubin ends with one of its two tables.
  const Bytes header{{start, 64}, "the header"};
  const bool is_wide = header.at<char>(4) == 2;
  const auto end_of_table = [&](std::size_t index) {
    const std::size_t offset = is_wide ? header.at<std::size_t>(32 + (8 * index))
                                       : header.at<std::uint32_t>(28 + (4 * index));
    const std::size_t stride_at = (is_wide ? 54 : 42) + (4 * index);
    return offset + (std::size_t{header.at<std::uint16_t>(stride_at)} *
                     header.at<std::uint16_t>(stride_at + 2));
  };
  return {start, std::max(end_of_table(0), end_of_table(1))};
}

}  // namespace gantry::detail
