#pragma once

#include <string>
#include <vector>

#include "commands/commands.hpp"

namespace gantry::port {

/// How the file is compiled.
struct Flags {
  /// They come from the command line, or else from a compile_commands.json.
  explicit Flags(const program::PortOptions& options);

  /// The values of a flag such as `-I`, which may be joined to it or follow it.
  [[nodiscard]] std::vector<std::string> values_of(std::string_view flag) const;

  std::vector<std::string> own;
  std::vector<std::string> for_clang;
  bool is_c = false;
  bool is_c89 = false;
  bool is_header = false;
};

}  // namespace gantry::port
