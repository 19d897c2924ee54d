#pragma once

#include "edits.hpp"
#include "host_file.hpp"

// What else in a file is written for a toolkit of the past.
namespace gantry::port {

/// Legacy calls that only a toolkit from before `cuLaunchKernel` compiles.
struct Fallbacks {
  std::vector<Range> text;            ///< with the directives around it, in order
  std::vector<std::size_t> launches;  ///< their offsets
};

Fallbacks find_fallbacks(const TranslationUnit& unit);

/// Gives `cuCtxCreate` the parameter that CUDA 13 added, and returns each call that it changed.
std::vector<const Token*> update_context_creation(const HostFile& file, Edits& edits,
                                                  std::string_view null);

/// The errors that a driver call gets from this toolkit's cuda.h.
std::vector<CompilerError> removed_calls(const HostFile& file);

}  // namespace gantry::port
