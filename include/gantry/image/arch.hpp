#pragma once

#include <string>
#include <string_view>

#include <gantry/detail/export.hpp>
#include <gantry/detail/where.hpp>

namespace gantry {

/// A GPU architecture: sm_90a is `{90, 'a'}`. A number of 0 means that none is stated.
struct GANTRY_API Arch {
  int number = 0;      ///< ten times the major version, plus the minor
  char suffix = '\0';  ///< 'a' for this architecture alone, 'f' for its family

  /// From "sm_90" or "compute_90a". Throws `ArgumentError` for anything else.
  static Arch parse(std::string_view name, detail::Where where = detail::Where::current());

  /// "sm_90a".
  [[nodiscard]] std::string name() const;

  friend bool operator==(Arch, Arch) = default;
};

}  // namespace gantry
