#include "image/text.hpp"

#include <cstdint>

namespace gantry::detail {
namespace {

void append_utf8(std::string& text, std::uint32_t code) {
  const int trailing = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  const std::uint32_t lead = trailing == 0 ? 0 : (0xFF80U >> trailing) & 0xFFU;
  text += static_cast<char>(lead | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) {
    text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    const std::uint32_t first = static_cast<unsigned char>(bytes[at]);
    const std::uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? (first << 8U) | second : (second << 8U) | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if ((code & 0xFC00U) == 0xD800 && at + 3 < bytes.size() && (unit(at + 2) & 0xFC00U) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(text, code);
  }
  return text;
}

/// With no mark, UTF-16 shows as ASCII with every second byte zero.
bool zero_every_second(std::string_view bytes, std::size_t first) {
  return bytes.size() >= 4 && bytes[first] == '\0' && bytes[first + 2] == '\0' &&
         bytes[1 - first] != '\0' && bytes[3 - first] != '\0';
}

void unify_line_ends(std::string& text) {
  std::size_t out = text.find('\r');
  if (out == std::string::npos) return;
  for (std::size_t in = out; in < text.size(); ++in) {
    if (text[in] != '\r') {
      text[out++] = text[in];
    } else if (text[in + 1] != '\n') {
      text[out++] = '\n';
    }
  }
  text.resize(out);
}

}  // namespace

std::string normalise_text(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || zero_every_second(bytes, 1)) {
    bytes = from_utf16(bytes, false);
  } else if (bytes.starts_with("\xFE\xFF") || zero_every_second(bytes, 0)) {
    bytes = from_utf16(bytes, true);
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  bytes.resize(bytes.find_last_not_of('\0') + 1);
  unify_line_ends(bytes);
  return bytes;
}

bool is_ascii(std::string_view text) {
  // By blocks of a fixed size, which compilers turn into vector code at -O2.
  constexpr std::size_t block = 256;
  unsigned char seen = 0;
  for (; text.size() >= block; text.remove_prefix(block)) {
    for (std::size_t i = 0; i < block; ++i) seen |= static_cast<unsigned char>(text[i]);
  }
  for (const char c : text) seen |= static_cast<unsigned char>(c);
  return seen < 0x80;
}

}  // namespace gantry::detail
