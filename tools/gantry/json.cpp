#include "json.hpp"

#include <nlohmann/json.hpp>

namespace gantry::program {

std::string json_string(std::string_view bytes) {
  const bool is_plain = std::ranges::all_of(
      bytes, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
  if (is_plain) return '"' + std::string(bytes) + '"';
  return nlohmann::json(bytes).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace gantry::program
