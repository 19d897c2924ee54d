#include "image/text.hpp"

#include <algorithm>
#include <locale>

namespace gantry::detail {
namespace {

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units(bytes.size() / 2, u'\0');
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto high = static_cast<unsigned char>(bytes[(2 * i) + (big_endian ? 0 : 1)]);
    const auto low = static_cast<unsigned char>(bytes[(2 * i) + (big_endian ? 1 : 0)]);
    units[i] = static_cast<char16_t>((high << 8U) | low);
  }

  using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  const auto& converter = std::use_facet<Converter>(std::locale::classic());
  std::u8string text(3 * units.size(), u8'\0');
  const char16_t* in = units.data();
  const char16_t* const end = in + units.size();
  char8_t* out = text.data();
  while (in != end) {
    std::mbstate_t state{};
    converter.out(state, in, end, in, out, text.data() + text.size(), out);
    if (in == end) break;
    // It stops at half a surrogate pair, which does no harm in a comment.
    out = std::ranges::copy(std::u8string_view{u8"\uFFFD"}, out).out;
    ++in;
  }
  return {text.data(), out};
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
