#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "check/cxx_text.hpp"

namespace gantry::detail {

/// A symbol as its source spells it.
struct SourceName {
  std::string name;  ///< canonical, with template arguments; the symbol itself if it is not mangled
  std::optional<std::vector<SpelledType>> parameters;  ///< of a mangled function
  bool is_numba = false;       ///< then the parameters are those that Numba makes of its arguments
  bool is_unreadable = false;  ///< the symbol looks mangled, but could not be demangled

  /// "ns::k<float>(const float*, int)".
  [[nodiscard]] std::string declaration() const;
};

/// The name has no ABI tags.
SourceName source_name(std::string_view symbol);

/// A name as a person wrote it, with or without a parameter list.
SourceName written_name(std::string_view name);

/// As the demangler spells it, which is quicker to get; the symbol itself if it is not mangled.
std::string demangled(std::string_view symbol);

/// `SymbolIndex::find`, for a single search.
std::vector<std::size_t> find_symbols(std::span<const std::string_view> symbols,
                                      std::string_view wanted);

}  // namespace gantry::detail
