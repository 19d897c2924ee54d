#include "catalogue.hpp"

#include <algorithm>
#include <set>

#include "check/symbols/names.hpp"
#include "entries.hpp"
#include "image/ptx_body.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

Build build_of(const KernelInfo& kernel, const ImageEntry& entry, const detail::SourceNotes* notes,
               bool with_uses) {
  Build build{entry.arch.number,    entry.format == Format::ptx,
              entry.address_size,   {},
              kernel.max_block,     kernel.required_block,
              kernel.cluster,       kernel.max_cluster_blocks,
              kernel.needs_cluster, kernel.grid_counts_clusters};
  const auto* source = notes != nullptr ? notes->parameters_of(kernel) : nullptr;
  for (const ParameterInfo& declared : kernel.parameters) {
    build.parameters.push_back({declared.size, declared.offset, declared.align, declared.kind,
                                std::string(declared.type), declared.elements != 0, false,
                                source != nullptr ? (*source)[build.parameters.size()] : nullptr});
  }
  if (notes != nullptr) {
    const std::vector<std::string_view> names = notes->parameter_names(kernel);
    for (std::size_t i = 0; i < names.size(); ++i) build.parameters[i].name = names[i];
  }
  if (!with_uses || !build.is_ptx) return build;
  for (const detail::ParameterUse& use : detail::read_parameter_uses(kernel)) {
    if (use.as_address) build.parameters[use.parameter].used_as_address = true;
  }
  return build;
}

Catalogue read_entry(const ImageEntry& entry, const detail::SourceNotes* notes, bool with_uses) {
  Catalogue found;
  for (const KernelInfo& kernel : entry.kernels) {
    found.kernels[detail::source_name(kernel.name).declaration()] = {
        std::string(kernel.name), {build_of(kernel, entry, notes, with_uses)}};
  }
  for (const VariableInfo& variable : entry.variables) {
    const std::string name = detail::source_name(variable.name).name;
    if (is_internal(variable, name)) continue;
    found.variables[name] = {std::string(variable.name),
                             variable.space,
                             {.size = variable.size,
                              .kind = variable.kind,
                              .ptx_type = std::string(variable.type),
                              .source = notes != nullptr ? notes->type_of(variable) : nullptr}};
  }
  return found;
}

/// Only a cubin has its offsets, and it may be the only one with DWARF.
Value merged(Value ptx, const Value& cubin) {
  ptx.offset = cubin.offset;
  if (cubin.source != nullptr) ptx.source = cubin.source;
  if (!cubin.name.empty()) ptx.name = cubin.name;
  return ptx;
}

/// One build for each architecture, with the cubin's own offsets where there is one.
void merge_builds(std::vector<Build>& builds) {
  for (const Build& ptx : builds) {
    for (Build& cubin : builds) {
      if (!ptx.is_ptx || cubin.is_ptx ||
          !std::ranges::equal(ptx.parameters, cubin.parameters, {}, &Value::size, &Value::size))
        continue;
      for (std::size_t i = 0; i < ptx.parameters.size(); ++i)
        cubin.parameters[i] = merged(ptx.parameters[i], cubin.parameters[i]);
    }
  }
  std::ranges::sort(builds, {},
                    [](const Build& build) { return std::pair{build.arch, build.is_ptx}; });
  builds.erase(std::ranges::unique(builds, {}, &Build::arch).begin(), builds.end());
}

class Collector {
 public:
  void add(Catalogue entry, std::size_t fatbin) {
    if (std::exchange(fatbin_, fatbin) != fatbin) in_this_fatbin_.clear();
    for (auto& [key, kernel] : entry.kernels) {
      const auto [known, is_new] = all.kernels.try_emplace(key, kernel);
      count(known->second, is_new);
      std::vector<Build>& builds = known->second.builds;
      const Build& build = kernel.builds.front();
      const auto is_alike = [&](const Build& other) {
        return other.arch == build.arch && other.is_ptx == build.is_ptx;
      };
      if (std::ranges::none_of(builds, is_alike)) builds.push_back(build);
    }
    for (auto& [key, variable] : entry.variables) {
      const auto [known, is_new] = all.variables.try_emplace(key, variable);
      count(known->second, is_new);
      Value& value = known->second.value;
      if (value.size != variable.value.size) continue;
      value =
          value.ptx_type.empty() ? merged(variable.value, value) : merged(value, variable.value);
    }
  }

  Catalogue all;

 private:
  template <class Item>
  void count(Item& item, bool is_new) {
    if (in_this_fatbin_.insert(&item).second && !is_new) ++item.definitions;
  }

  std::size_t fatbin_ = 0;
  std::set<const void*> in_this_fatbin_;
};

/// With the PTX beside each chosen entry, less what is only the device linker's input.
std::vector<std::size_t> entries_to_read(const detail::ImageState& image,
                                         const std::vector<std::size_t>& chosen) {
  const auto& payloads = image.payloads();
  std::set<std::size_t> fatbins;
  bool is_linked = false;
  for (const std::size_t i : chosen) {
    fatbins.insert(payloads[i].fatbin);
    is_linked = is_linked || (!payloads[i].relocatable && payloads[i].member.empty());
  }
  std::vector<std::size_t> entries;
  for (std::size_t i = 0; i < payloads.size(); ++i) {
    const detail::Payload& payload = payloads[i];
    const bool is_wanted = std::ranges::binary_search(chosen, i) ||
                           (payload.format == Format::ptx && fatbins.contains(payload.fatbin));
    if (is_wanted && payload.format != Format::other && !(is_linked && payload.relocatable))
      entries.push_back(i);
  }
  return entries;
}

}  // namespace

bool is_internal(const VariableInfo& variable, std::string_view name) {
  constexpr std::string_view prefixes[] = {"$",      "__",       ".",     "_$",
                                           "cuda::", "thrust::", "cub::", "cooperative_groups::"};
  return variable.space == Space::shared || variable.name.starts_with("_ZZ") ||
         variable.name.starts_with("_ZT") ||
         (variable.size == 0 && variable.space != Space::reference) ||
         std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

Catalogue catalogue_of(const Image& image, Arch arch, bool with_uses) {
  const detail::ImageState& state = *detail::Access::state(image);
  const std::vector<std::size_t> chosen = select_entries(state, arch, false);
  const std::vector<std::size_t> entries = entries_to_read(state, chosen);
  if (entries.empty())
    throw Error(detail::str_format("{}: it holds only {}, which Gantry cannot read", state.name(),
                                   state.summary()));

  Collector collector;
  scan(state, entries, [&](std::size_t index, detail::ImageState::Unpacked& space) -> Continuation {
    const ImageEntry& entry = state.read(index, space, {});
    const auto notes = state.source(space);
    return [&, index, notes, found = read_entry(entry, notes.get(), with_uses)]() mutable {
      if (notes) collector.all.type_owners.push_back(notes);
      collector.add(std::move(found), state.payloads()[index].fatbin);
    };
  });

  std::set<int> architectures;
  std::set<std::string> targets;
  for (const std::size_t index : chosen) {
    architectures.insert(state.payloads()[index].arch.number);
    targets.insert(state.summary(index));
  }
  for (auto& [key, kernel] : collector.all.kernels) {
    merge_builds(kernel.builds);
    std::erase_if(kernel.builds,
                  [&](const Build& build) { return !architectures.contains(build.arch); });
  }
  std::erase_if(collector.all.kernels, [](const auto& item) { return item.second.builds.empty(); });
  collector.all.targets.assign(targets.begin(), targets.end());
  return std::move(collector.all);
}

}  // namespace gantry::program
