#define FMT_HEADER_ONLY
#include "detail/format.hpp"

#include <fmt/format.h>

namespace gantry::detail {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string counted(std::size_t count, std::string_view noun) {
  return str_format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view bytes) {
  std::string shown;
  shown.reserve(bytes.size());
  for (const char c : bytes) {
    if (c >= ' ' && c <= '~') {
      shown += c;
    } else {
      shown += str_format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return shown;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string joined;
  for (const std::string& item : items) {
    if (&item != &items.front()) joined += separator;
    joined += item;
  }
  return joined;
}

std::string listed(const std::vector<std::string>& items) {
  if (items.size() < 2) return join(items, "");
  return join({items.begin(), items.end() - 1}, ", ") + " and " + items.back();
}

}  // namespace gantry::detail
