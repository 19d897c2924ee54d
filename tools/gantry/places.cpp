#include "places.hpp"

#include <algorithm>

#include "detail/format.hpp"

namespace gantry::program {

std::string Place::text() const { return detail::str_format("{}:{}:{}", file, line, column); }

LineIndex::LineIndex(std::string_view name, std::string_view text) : name_(name) {
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1))
    starts_.push_back(end + 1);
}

Place LineIndex::place_of(std::size_t offset) const {
  const auto next = std::ranges::upper_bound(starts_, offset);
  return {name_, static_cast<std::size_t>(next - starts_.begin()), offset - next[-1] + 1};
}

}  // namespace gantry::program
