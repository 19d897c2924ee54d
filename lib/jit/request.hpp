#pragma once

#include <string>
#include <vector>

#include "jit/nvrtc.hpp"
#include "jit/toolkit.hpp"

namespace gantry::detail {

/// A compile, checked and in one form.
struct Request {
  Invocation invocation;  ///< less the flag for the architecture; its expressions are the user's
  Arch arch;
  bool is_for_device = false;  ///< so PTX for an earlier architecture will do, if need be
  Toolkit toolkit = {};
  std::vector<std::string> include_paths = {};  ///< all that are searched, in order
  std::vector<std::string> pre_includes = {};

  /// All that the result follows from, apart from the files that it reaches.
  [[nodiscard]] std::string key() const;

  /// The part of that which decides what headers mean: all but the source and its instantiations.
  [[nodiscard]] std::string setting() const;
};

/// Throws `ArgumentError` or `CompileError`. `device` is used if the options state no architecture.
Request make_request(const Source& source, const CompileOptions& options, Arch device, Where where);

/// Appends text so that no two sequences of it look the same.
void append_field(std::string& fields, std::string_view field);

}  // namespace gantry::detail
