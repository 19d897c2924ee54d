#pragma once

#include <memory>
#include <string_view>

#include "image/source_notes.hpp"

namespace gantry::program {

/// Adds what the DWARF of a cubin or of PTX says of an entry's kernels and variables to its notes.
/// That code is the entry itself, or the same source compiled for debugging. Where the notes
/// disagree, they stand.
void add_debug_notes(std::string_view code, const ImageEntry& entry,
                     std::shared_ptr<detail::SourceNotes>& notes);

}  // namespace gantry::program
