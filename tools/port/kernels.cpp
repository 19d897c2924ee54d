#include "kernels.hpp"

#include "check/lookup.hpp"
#include "coverage.hpp"
#include "detail/format.hpp"
#include "entries.hpp"
#include "files.hpp"

namespace gantry::port {
namespace {

using detail::str_format;
using legacy::KernelParameters;
using legacy::LegacyLaunchState;

std::vector<Range> layout_of(const KernelParameters& kernel) {
  std::vector<Range> layout;
  layout.reserve(kernel.parameters.size());
  for (const KernelParameters::Parameter& parameter : kernel.parameters)
    layout.push_back({parameter.offset, parameter.offset + parameter.size});
  return layout;
}

Image image_in(const std::string& path, const program::PortOptions& options, const Flags& flags) {
  if (!path.ends_with(".cu")) return program::read_image(path);
  program::SourceOptions source;
  source.include_paths = flags.values_of("-I");
  source.defines = flags.values_of("-D");
  source.compiler = options.compiler;
  return program::compile_source(path, source, {{{75}, Format::ptx}}).image;
}

}  // namespace

Kernels::Kernels(const program::PortOptions& options, const Flags& flags) {
  for (const std::string& path : options.kernels) {
    const Image image = image_in(path, options, flags);
    const detail::ImageState& state = *detail::Access::state(image);
    std::map<std::string_view, const KernelInfo*> kernels;
    for (const std::size_t index : program::select_entries(state, {}, false)) {
      if (state.payloads()[index].format == Format::other) continue;
      const ImageEntry& entry = state.entry(index, {});
      if (entry.address_size == 32U)
        throw Error(str_format(
            "{}: it is 32-bit code, which no current driver loads; give the kernels' source",
            path));
      for (const KernelInfo& kernel : entry.kernels) {
        // PTX tells more than a cubin.
        if (entry.format == Format::ptx || !kernels.contains(kernel.name))
          kernels[kernel.name] = &kernel;
      }
    }
    for (const auto& [symbol, kernel] : kernels) {
      const KernelParameters& added =
          by_symbol_.emplace(symbol, KernelParameters{*kernel, nullptr, 0})->second;
      by_layout_.emplace(layout_of(added), &added);
    }
  }
}

const KernelParameters& Kernels::layout_for(const HostFile& file, const Site& site) const {
  if (!has_known_layout(file, site))
    throw Obstacle{"its offsets and sizes are not the same known numbers in every build and run"};
  std::map<std::vector<Range>, const KernelParameters*> candidates;
  for (const std::string& name : site.kernel_names) {
    const auto [first, last] = by_symbol_.equal_range(name);
    if (first == last) throw Obstacle{str_format("no file of --kernels has {}", name)};
    for (const auto& [symbol, kernel] : std::ranges::subrange{first, last})
      candidates.emplace(layout_of(kernel), &kernel);
  }
  if (site.kernel_names.empty()) {
    candidates = by_layout_;
    if (by_symbol_.size() > 1)
      std::erase_if(candidates,
                    [&](const auto& one) { return !fault_of(file, site, *one.second).empty(); });
  }
  if (candidates.size() != 1) throw Obstacle{"the file does not show which kernel it is"};
  return *candidates.begin()->second;
}

std::string fault_of(const HostFile& file, const Site& site, const KernelParameters& kernel) {
  LegacyLaunchState legacy_state;
  legacy_state.learn(kernel);
  legacy_state.block.emplace();
  legacy_state.set_size(total_size_of(file, site));
  for (const Setter& setter : site.setters) {
    const std::optional<Range> bytes =
        setter.call->sets_parameter() ? bytes_of(file, *setter.call) : std::nullopt;
    if (!bytes) continue;
    const std::size_t size = bytes->end - bytes->begin;
    const LegacyLaunchState::Setter kind = setter.call->kind == CallKind::set_float
                                               ? LegacyLaunchState::Setter::floating
                                               : LegacyLaunchState::Setter::bytes;
    if (bytes->end > largest_parameters)
      return str_format("{} sets bytes that no kernel has", file.place_of(setter.call->name()));
    legacy_state.set(static_cast<int>(bytes->begin), std::vector<char>(size).data(), size, kind);
  }
  return legacy_state.findings().errors.empty() ? "" : legacy_state.findings().errors.front();
}

}  // namespace gantry::port
