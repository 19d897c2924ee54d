#pragma once

#include <memory>
#include <string_view>

#include "image/source_notes.hpp"

namespace gantry::program {

/// Adds what a cubin's DWARF says of an entry's kernels and variables to its notes. The cubin is
/// the entry itself, or the same source compiled for debugging. Where the notes disagree, they
/// stand.
void add_debug_notes(std::string_view cubin, const ImageEntry& entry,
                     std::shared_ptr<detail::SourceNotes>& notes);

}  // namespace gantry::program
