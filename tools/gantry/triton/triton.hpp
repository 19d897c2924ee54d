#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gantry/launch/triton.hpp>

#include "image/source_notes.hpp"
#include "triton/triton_ir.hpp"

namespace gantry::program {

/// What Triton wrote beside a kernel's cubin and PTX: NAME.json, and NAME.ttir or NAME.ttgir.
struct TritonFiles {
  std::string kernel = {};
  std::vector<std::string> files = {};  ///< that were read
  TritonMetadata metadata = {};         ///< with no divisibility, which is in `parameters`
  /// The pointers that Triton appends to the parameters, whether the kernel uses them or not.
  std::vector<std::string_view> appended = {};
  unsigned scratch_align = 1;
  bool is_profiled = false;
  std::optional<std::vector<TritonParameter>> parameters = {};  ///< nothing without the IR
};

/// Nothing unless such files lie beside that path. Throws if they are Triton's, but damaged.
std::optional<TritonFiles> read_triton_files(const std::string& path);

/// Adds the types and names of the parameters. Throws `Malformed` if the facts are another
/// kernel's.
void add_triton_notes(const TritonFiles& facts, const ImageEntry& entry,
                      std::shared_ptr<detail::SourceNotes>& notes);

}  // namespace gantry::program
