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

  /// "ns::k<float>(const float*, int)".
  [[nodiscard]] std::string declaration() const;
};

SourceName source_name(std::string_view symbol);

/// As the demangler spells it, which is quicker to get; the symbol itself if it is not mangled.
std::string demangled(std::string_view symbol);

/// The indices of the symbols that `wanted` names: as in the file, as in the source, or with its
/// parameter list. Failing those, a template's name, alone or with its first arguments, matches
/// each instantiation.
std::vector<std::size_t> find_symbols(std::span<const std::string_view> symbols,
                                      std::string_view wanted);

/// Lines that offer the nearest names in place of one that is not there. `noun` is what they are.
std::vector<std::string> suggest_names(std::span<const std::string_view> symbols,
                                       std::string_view wanted, std::string_view noun);

}  // namespace gantry::detail
