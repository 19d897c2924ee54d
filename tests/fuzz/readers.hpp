#pragma once

#include <string_view>

// Each runs a reader and all that uses its result, as the program would. It returns whether the
// input was accepted, lets no exception out but for a bug, and aborts if a property is broken.
namespace fuzz {

/// PTX, a cubin, a fatbin, an ELF or COFF file or an archive, with any source notes.
bool read_image(std::string_view bytes);
bool read_signatures(std::string_view bytes);
bool read_symbol(std::string_view bytes);
/// CUDA source, as it is scanned for includes and names.
bool read_source(std::string_view bytes);
/// A cubin or PTX, with its DWARF.
bool read_debug_code(std::string_view bytes);
bool read_triton_ir(std::string_view bytes);

}  // namespace fuzz
