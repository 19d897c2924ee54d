#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace gantry::detail {

/// The most characters that a section's header has room for.
inline constexpr std::size_t coff_short_name = 8;

struct CoffSection {
  std::string_view name;
  std::string_view data;
};

/// A Windows program, DLL or object file.
bool is_coff(std::string_view bytes);

/// Its sections of initialised data, which point into it. Throws `Malformed`.
std::vector<CoffSection> coff_data_sections(std::string_view bytes);

}  // namespace gantry::detail
