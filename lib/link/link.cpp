#include "link/link.hpp"

#include <algorithm>
#include <set>

#include "detail/format.hpp"
#include "detail/nvtx.hpp"
#include "driver/api.hpp"
#include "driver/context_state.hpp"
#include "jit/build.hpp"
#include "jit/cache/cached.hpp"
#include "jit/compilers/toolkit.hpp"
#include "link/check.hpp"
#include "link/nvjitlink.hpp"

namespace gantry {
namespace detail {
namespace {

[[noreturn]] void refuse_link(const std::string& name, const std::vector<std::string>& reasons,
                              const std::string& log, Where where) {
  std::string message = name + " cannot be linked:";
  for (const std::string& reason : reasons) message += "\n  " + reason;
  throw LinkError(message + (log.empty() ? "" : "\n") + log, where, log.size());
}

/// What the units' notes say of the kernels and variables that they define.
void append_notes(const std::vector<Unit>& units, std::string& code) {
  SourceNotesWriter writer;
  std::set<std::string_view> described;
  for (const Unit& unit : units) {
    if (unit.notes == nullptr) continue;
    // A template may be instantiated in several units, alike in each.
    const auto copy = [&](std::string_view symbol) {
      if (!described.contains(symbol) && writer.copy(*unit.notes, symbol)) described.insert(symbol);
    };
    for (const KernelInfo& kernel : unit.entry->kernels) copy(kernel.name);
    for (const VariableInfo& variable : unit.entry->variables) copy(variable.name);
    writer.copy_names(*unit.notes);
  }
  writer.append_to(code);
}

bool needs_device_runtime(const Unit& unit) {
  return std::ranges::any_of(unit.symbols, [](const LinkSymbol& symbol) {
    return !symbol.is_defined && is_in_device_runtime(symbol.name);
  });
}

Artifact link_units(const std::string& name, const std::vector<Unit>& units,
                    const std::vector<std::string>& flags, int driver, Where where) {
  if (const std::vector<std::string> conflicts = find_conflicts(units); !conflicts.empty())
    refuse_link(name, conflicts, "", where);
  const Linker linker = find_linker(driver, where);
  if (linker.device_runtime.empty() && std::ranges::any_of(units, needs_device_runtime)) {
    refuse_link(
        name,
        {"it launches kernels from the device, and the toolkit's libcudadevrt.a was not found"}, "",
        where);
  }
  std::vector<std::string> libraries;
  if (std::ranges::any_of(units, needs_device_runtime)) libraries.push_back(linker.device_runtime);
  Outcome outcome = invoke(linker, units, libraries, flags, where);
  // Gantry cannot see what bare IR needs, nor list all that the device runtime defines.
  if (!outcome.ok && libraries.empty() && !linker.device_runtime.empty() &&
      outcome.log.find("cuda") != std::string::npos)
    outcome = invoke(linker, units, {linker.device_runtime}, flags, where);
  if (!outcome.ok)
    refuse_link(name, explain_failure(units, linker.library, outcome.log), outcome.log, where);
  append_notes(units, outcome.code);
  std::vector<std::string> warnings = find_warnings(units);
  if (!outcome.log.empty()) warnings.push_back(outcome.log);
  return {std::move(outcome.code), join(warnings, "\n"), {}, linker.major * 1000};
}

}  // namespace

Image link_for(const std::vector<Image>& images, const LinkOptions& options, TargetDevice device,
               Where where) {
  if (images.empty()) throw ArgumentError("there is nothing to link", where);
  const bool is_for_device = options.arch.number == 0;
  Arch arch = is_for_device ? device.arch : options.arch;
  const int driver = is_for_device ? device.driver : 0;
  std::vector<Unit> units;
  std::vector<std::string> names;
  for (const Image& image : images) {
    for (Unit& unit : units_of(image, arch, where)) units.push_back(std::move(unit));
    names.emplace_back(image.name());
  }
  bool has_ir = false;
  std::string fields = "link ";
  for (const Unit& unit : units) {
    if (unit.arch.suffix == 'a') arch = unit.arch;
    has_ir = has_ir || unit.kind == Unit::Kind::lto_ir || unit.kind == Unit::Kind::fatbin;
  }
  for (const Image& image : images) append_field(fields, digest_of(image.bytes()).hex());
  std::vector<std::string> flags = options.flags;
  flags.push_back("-arch=" + arch.name());
  if (has_ir) flags.emplace_back("-lto");
  for (const std::string& flag : flags) append_field(fields, flag);

  const std::string name = join(names, " + ");
  const NvtxRange range{"link " + name};
  const Job job{.portable_keys = {digest_of(fields)},
                .anchors = {},
                .driver = driver,
                .local_setting =
                    [&] {
                      const Linker linker = find_linker(driver, where);
                      return identity_of(linker.library) + identity_of(linker.device_runtime) +
                             name;
                    },
                .run = [&] { return link_units(name, units, flags, driver, where); }};
  Artifact artifact = run_cached(job, options.cache, options.cache_paths);
  return Access::make<Image>(std::make_shared<const ImageState>(name, std::move(artifact.code),
                                                                where, std::move(artifact.log)));
}

Module compile_module(const Context& context, const Source& source, std::string_view kernel,
                      const CompileOptions& options, Where where) {
  CompileOptions all = options;
  if (kernel.ends_with('>')) all.instantiations.emplace_back(kernel);
  const TargetDevice device{state_of(context, where).arch, driver(where).info.version};
  const Compiled compiled = compile_for(source, all, device, where);
  if (!compiled.is_relocatable) return {context, compiled.image, where};
  const LinkOptions linking{.arch = all.arch, .cache = all.cache, .cache_paths = all.cache_paths};
  return {context, link_for({compiled.image}, linking, device, where), where};
}

}  // namespace detail

Image link(const std::vector<Image>& units, const LinkOptions& options, detail::Where where) {
  const detail::TargetDevice device = options.arch.number == 0 && !units.empty()
                                          ? detail::current_target("linking", where)
                                          : detail::TargetDevice{};
  return detail::link_for(units, options, device, where);
}

}  // namespace gantry
