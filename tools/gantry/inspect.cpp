#include "commands.hpp"
#include "files.hpp"
#include "listing.hpp"
#include "scan.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

/// A corrupt entry does not hide the others.
Listing list_entry(const detail::ImageState& image, std::size_t index,
                   detail::ImageState::Unpacked& space, const std::string& pattern) {
  try {
    Listing listing{image, index, image.read(index, space, {}), image.source(space)};
    for (const KernelInfo& kernel : listing.entry.kernels) {
      if (matches(pattern, kernel.name)) listing.kernels.push_back(&kernel);
    }
    for (const VariableInfo& variable : listing.entry.variables) {
      if (pattern.empty()) listing.variables.push_back(&variable);
    }
    return listing;
  } catch (const ImageError& error) {
    space.entry = {};
    return {.image = image, .index = index, .entry = space.entry, .error = error.what()};
  }
}

}  // namespace

Status inspect(const InspectOptions& options) {
  const Arch arch = arch_option(options.arch);
  const Image handle = read_image(options.file);
  const detail::ImageState& image = *detail::Access::state(handle);
  const std::vector<std::size_t> entries = select_entries(image, arch, true);

  std::size_t shown = 0;
  std::size_t corrupt = 0;
  std::string first_error;
  if (options.json) print("{\"schema\": 1, \"images\": [\n");
  scan(image, entries, [&](std::size_t index, detail::ImageState::Unpacked& space) -> Sequel {
    const Listing listing = list_entry(image, index, space, options.kernel);
    if (!options.kernel.empty() && listing.kernels.empty() && listing.error.empty()) return [] {};
    return [&, error = listing.error, lines = options.json ? as_json(listing) : as_table(listing)] {
      if (shown++ != 0) print(options.json ? ",\n" : "\n");
      print(lines);
      if (!error.empty() && corrupt++ == 0) first_error = error;
    };
  });
  if (options.json) print("\n]}\n");

  if (corrupt != 0)
    throw Error(corrupt == 1
                    ? first_error
                    : detail::text("{}; {} entries are corrupt in all", first_error, corrupt));
  if (shown == 0)
    remark(one_line(detail::text("{}: no kernel matches '{}'", image.name(), options.kernel)));
  return Status::fine;
}

}  // namespace gantry::program
