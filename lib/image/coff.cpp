// The layouts are those of Microsoft's "PE Format", and of ANON_OBJECT_HEADER_BIGOBJ in winnt.h.

#include "image/coff.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "image/bytes.hpp"

namespace gantry::detail {
namespace {

constexpr std::size_t file_header_size = 20;
constexpr std::size_t section_header_size = 40;

bool is_program(std::string_view bytes) { return bytes.starts_with("MZ"); }

/// An object file has no mark. It starts with its processor, and has no optional header.
bool is_object(std::string_view bytes) {
  // These are x86, x64, Arm64 and Arm64EC.
  constexpr std::array<std::uint16_t, 4> machines{0x14c, 0x8664, 0xaa64, 0xa641};
  if (bytes.size() < file_header_size) return false;
  const Bytes file{bytes, "the file"};
  return std::ranges::count(machines, file.at<std::uint16_t>(0)) != 0 &&
         file.at<std::uint16_t>(16) == 0;
}

/// The form that `/bigobj` gives, which counts its sections in 32 bits.
bool is_big_object(std::string_view bytes) {
  constexpr std::string_view mark{"\x00\x00\xff\xff", 4};
  constexpr std::string_view class_id =
      "\xc7\xa1\xba\xd1\xee\xba\xa9\x4b\xaf\x20\xfa\xf6\x6a\xa4\xdc\xb8";
  constexpr std::size_t class_id_at = 12;
  return bytes.starts_with(mark) && bytes.size() > class_id_at &&
         bytes.substr(class_id_at).starts_with(class_id);
}

/// Where a file's tables are.
struct Tables {
  std::uint64_t sections_at;
  std::uint64_t section_count;
  std::uint64_t strings_at;  ///< they follow the symbols
};

Tables find_tables(Bytes file) {
  if (is_big_object(file.data())) {
    constexpr std::uint64_t symbol_size = 20;
    const Bytes header = file.part(0, 56, "the COFF header");
    return {header.size(), header.at<std::uint32_t>(44),
            header.at<std::uint32_t>(48) + (symbol_size * header.at<std::uint32_t>(52))};
  }
  std::uint64_t start = 0;
  if (is_program(file.data())) {
    constexpr std::string_view mark{"PE\0\0", 4};
    start = file.part(0, 64, "the DOS header").at<std::uint32_t>(60);
    if (file.part(start, mark.size(), "the PE header").data() != mark) {
      throw Malformed{"it starts as a Windows program does, but has no PE header"};
    }
    start += mark.size();
  }
  constexpr std::uint64_t symbol_size = 18;
  const Bytes header = file.part(start, file_header_size, "the COFF header");
  return {start + header.size() + header.at<std::uint16_t>(16), header.at<std::uint16_t>(2),
          header.at<std::uint32_t>(8) + (symbol_size * header.at<std::uint32_t>(12))};
}

/// A long name is a slash and its decimal offset among the strings. An offset of over seven digits
/// is in base 64, after a second slash.
std::string_view section_name(Bytes header, Bytes file, std::uint64_t strings_at) {
  constexpr std::size_t longest = 64;  // more than any name that is looked for
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string_view name = header.data().substr(0, coff_short_name);
  std::uint64_t offset = 0;
  if (name.starts_with("//")) {
    for (const char digit : name.substr(2)) offset = (offset * 64) + (digits.find(digit) % 64);
  } else if (name.starts_with('/')) {
    std::from_chars(name.data() + 1, name.data() + name.size(), offset);
  }
  if (offset != 0) {
    const std::uint64_t at = strings_at + offset;
    name = file.part(at, file.size() - at, "a section's name").data().substr(0, longest);
  }
  return name.substr(0, name.find('\0'));
}

}  // namespace

bool is_coff(std::string_view bytes) {
  return is_program(bytes) || is_object(bytes) || is_big_object(bytes);
}

std::vector<CoffSection> coff_data_sections(std::string_view bytes) {
  constexpr std::uint32_t initialised_data = 0x40;
  constexpr std::uint32_t discardable = 0x2000000;
  constexpr std::uint32_t executable = 0x20000000;
  const Bytes file{bytes, "the file"};
  const Tables tables = find_tables(file);
  const Bytes headers = file.part(tables.sections_at, tables.section_count * section_header_size,
                                  "the table of sections");
  std::vector<CoffSection> sections;
  for (std::size_t at = 0; at < headers.size(); at += section_header_size) {
    const Bytes header = headers.part(at, section_header_size, "a section's header");
    const auto flags = header.at<std::uint32_t>(36);
    if ((flags & (initialised_data | discardable | executable)) != initialised_data) continue;
    // In a program, what lies in the file past the size in memory is padding.
    auto size = header.at<std::uint32_t>(16);
    const auto size_in_memory = header.at<std::uint32_t>(8);
    if (is_program(bytes) && size_in_memory != 0) size = std::min(size, size_in_memory);
    const auto offset = header.at<std::uint32_t>(20);
    if (offset == 0) continue;  // it has no bytes in the file
    sections.push_back({section_name(header, file, tables.strings_at),
                        file.part(offset, size, "a section").data()});
  }
  return sections;
}

}  // namespace gantry::detail
