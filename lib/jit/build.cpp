#include "jit/build.hpp"

#include <algorithm>

#include "detail/format.hpp"
#include "detail/nvtx.hpp"
#include "image/image_state.hpp"
#include "jit/cache/cached.hpp"
#include "jit/compilers/compilers.hpp"

namespace gantry::detail {
namespace {

Artifact build(const Request& request, const CompileOptions& options, Where where) {
  const bool is_nvcc = request.compiler == Compiler::nvcc;
  Job job{.portable_keys = {request.portable_key()},
          .anchors = request.anchors(),
          .driver = request.driver,
          .local_setting =
              [&] {
                std::string fields = str_format("{} {}", request.driver, request.paths());
                append_field(fields, request.invocation.source.name);
                return fields + (is_nvcc ? identity_of_nvcc(where) : identity_of_nvrtc(where));
              },
          .run =
              [&] {
                return is_nvcc ? build_with_nvcc(request, where)
                               : build_with_nvrtc(request, options.precompile_headers, where);
              }};
  if (request.driver != 0) {
    Request specific = request;
    specific.arch.suffix = 'a';
    job.portable_keys.push_back(specific.portable_key());
  }
  return run_cached(job, options.cache, options.cache_paths);
}

/// The entry of a fatbin that holds this PTX or cubin.
Payload payload_for(std::string_view code, Where where) {
  const Image image = Image::from_memory(code, "the compiler's output", where);
  const ImageEntry& entry = image.entry(0, where);
  constexpr std::uint32_t cubin_version = 0x10008;
  const auto ptx_version = static_cast<std::uint32_t>(entry.ptx_version);
  return {.format = entry.format,
          .arch = entry.arch,
          .bytes = code,
          .version = entry.format == Format::ptx ? ((ptx_version / 10) << 16U) | (ptx_version % 10)
                                                 : cubin_version};
}

/// One fatbin of all of them, with their warnings once each.
Artifact combined(const std::vector<Artifact>& parts, const std::vector<Output>& outputs,
                  Where where) {
  Artifact whole;
  std::vector<Payload> entries;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Artifact& part = parts[i];
    if (is_fatbin(part.code)) {
      list_fatbins(part.code, entries);
    } else {
      entries.push_back(payload_for(part.code, where));
      // A cubin does not say that it is for a whole family.
      if (outputs[i].arch.suffix == 'f') entries.back().arch = outputs[i].arch;
    }
    if (whole.log.find(part.log) == std::string::npos)
      whole.log += (whole.log.empty() ? "" : "\n\n") + part.log;
    whole.dependencies.add(part.dependencies);
  }
  whole.code = make_fatbin(entries);
  return whole;
}

}  // namespace

std::string lto_unit(std::string_view ir, std::string_view ptx, Arch arch) {
  constexpr std::uint32_t ir_version = 0x10041;
  return make_fatbin(
      {{.arch = arch, .is_lto = true, .bytes = ir, .version = ir_version}, payload_for(ptx, {})});
}

bool needs_device(const CompileOptions& options) {
  const auto is_unstated = [](const Output& output) { return output.arch.number == 0; };
  return options.outputs.empty() ? options.arch.number == 0
                                 : std::ranges::any_of(options.outputs, is_unstated);
}

Compiled compile_for(const Source& source, const CompileOptions& options, TargetDevice device,
                     Where where) {
  if (!options.outputs.empty() && options.arch.number != 0) {
    throw ArgumentError(
        str_format("compiling {}: state either `arch` or `outputs`, not both", source.name), where);
  }
  const NvtxRange range{"compile " + source.name};
  const std::vector<Output> outputs =
      options.outputs.empty() ? std::vector{Output{options.arch, options.format}} : options.outputs;
  std::vector<Artifact> parts;
  bool is_relocatable = false;
  for (const Output& output : outputs) {
    const Request request = make_request(source, options, output, device, where);
    is_relocatable = request.is_relocatable;
    parts.push_back(build(request, options, where));
  }
  Artifact artifact =
      options.outputs.empty() ? std::move(parts.front()) : combined(parts, outputs, where);
  // The image's lines are not the source's, so it must not go by the source's name.
  const auto state =
      std::make_shared<const ImageState>(str_format("{} (compiled)", source.name),
                                         std::move(artifact.code), where, std::move(artifact.log));
  return {Access::make<Image>(state), std::move(artifact.dependencies), is_relocatable};
}

}  // namespace gantry::detail
