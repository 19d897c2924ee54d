#include "catalogue.hpp"
#include "check/symbols/names.hpp"
#include "commands/commands.hpp"
#include "entries.hpp"
#include "files.hpp"
#include "listing/listing.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

/// A corrupt entry does not hide the others.
Listing list_entry(const detail::ImageState& image, std::size_t index,
                   detail::ImageState::Unpacked& space, const std::string& pattern,
                   bool is_source) {
  try {
    Listing listing{image, index, image.read(index, space, {}), image.source(space).get()};
    for (const KernelInfo& kernel : listing.entry.kernels) {
      if (matches(pattern, kernel.name)) listing.kernels.push_back(&kernel);
    }
    for (const VariableInfo& variable : listing.entry.variables) {
      // NVRTC emits hundreds of libcu++'s constants for source that includes one of its headers.
      if (is_source && is_internal(variable, detail::source_name(variable.name).name)) continue;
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
  const auto archs = options.arch.empty() ? std::vector<std::string>{} : std::vector{options.arch};
  const Input input = read_or_compile(options.file, options.source, archs);
  const detail::ImageState& image = *detail::Access::state(input.image);
  const std::vector<std::size_t> entries = select_entries(image, arch, true);

  std::size_t shown = 0;
  std::size_t corrupt = 0;
  std::string first_error;
  if (options.json) print("{\"schema\": 1, \"images\": [\n");
  scan(image, entries, [&](std::size_t index, detail::ImageState::Unpacked& space) -> Continuation {
    const Listing listing = list_entry(image, index, space, options.kernel, !input.source.empty());
    if (!options.kernel.empty() && listing.kernels.empty() && listing.error.empty()) return [] {};
    return [&, error = listing.error, lines = options.json ? as_json(listing) : as_table(listing)] {
      if (shown++ != 0) print(options.json ? ",\n" : "\n");
      print(lines);
      if (!error.empty() && corrupt++ == 0) first_error = error;
    };
  });
  if (options.json) print("\n]}\n");

  if (corrupt != 0)
    throw Error(corrupt == 1 ? first_error
                             : detail::str_format("{}; {} entries are corrupt in all", first_error,
                                                  corrupt));
  if (shown == 0)
    print_note(
        one_line(detail::str_format("{}: no kernel matches '{}'", image.name(), options.kernel)));
  return Status::fine;
}

}  // namespace gantry::program
