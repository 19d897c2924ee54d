#pragma once

#include <functional>
#include <string>
#include <vector>

#include <gantry/jit/compile.hpp>

namespace gantry::detail {

/// One call of a compiler.
struct Invocation {
  Source source;
  std::vector<Source> headers = {};
  std::vector<std::string> flags = {};
  std::vector<std::string> expressions = {};  ///< whose symbols are wanted
  Format format = Format::cubin;              ///< `other` is LTO IR
  bool wants_code = true;                     ///< false if only the symbols are wanted
};

struct Outcome {
  bool ok = false;
  std::string log = {};
  std::string code = {};
  /// One for each expression. nvcc gives them only if no code is wanted.
  std::vector<std::string> symbols = {};
};

/// Writes each under its name. Throws `std::system_error`.
void write_sources(const std::string& folder, const std::vector<Source>& sources);

using Invoker = std::function<Outcome(Invocation)>;

}  // namespace gantry::detail
