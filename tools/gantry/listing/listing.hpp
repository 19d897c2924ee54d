#pragma once

#include <string>
#include <vector>

#include "image/image_state.hpp"

namespace gantry::program {

/// One entry as `inspect` shows it.
struct Listing {
  const detail::ImageState& image;
  std::size_t index;
  const ImageEntry& entry;
  const detail::SourceNotes* notes = nullptr;
  std::vector<const KernelInfo*> kernels = {};
  std::vector<const VariableInfo*> variables = {};
  std::string error = {};  ///< why it could not be read
};

std::string as_table(const Listing& listing);
std::string as_json(const Listing& listing);

/// "const", as PTX has it.
std::string_view space_word(Space space);

/// "32 x 8 x 1", or "none".
std::string dimensions_text(const KernelInfo::Dimensions& size);

/// Where the last parameter ends; nothing if an offset is unknown.
std::optional<std::size_t> parameter_bytes(const KernelInfo& kernel);

}  // namespace gantry::program
