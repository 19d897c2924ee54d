#include "jit/build.hpp"

#include <algorithm>
#include <system_error>

#include "detail/format.hpp"
#include "driver/api.hpp"
#include "image/image_state.hpp"
#include "jit/evidence.hpp"
#include "jit/precompiled.hpp"
#include "jit/probe.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

using Paths = std::optional<std::vector<std::string>>;

/// NVRTC has no option that lists headers, but from 13.0 its time trace names each one. Nothing if
/// the trace is not as expected.
Paths headers_in_trace(std::string_view trace) {
  constexpr std::string_view before = R"({"args":{"detail":")";
  std::vector<std::string> paths;
  bool has_own_header = false;
  for (std::size_t at = 0;
       (at = trace.find(R"("name":"Processing Header File")", at + 1)) != std::string_view::npos;) {
    const std::size_t start = trace.rfind(before, at);
    if (start == std::string_view::npos) return std::nullopt;
    std::string_view path = trace.substr(start + before.size());
    path = path.substr(0, path.find('"'));
    if (path.find('\\') != std::string_view::npos) return std::nullopt;
    const bool is_own = path == "__nv_nvrtc_builtin_header.h";
    has_own_header = has_own_header || is_own;
    if (!is_own && !Probe::is_named_in(path)) paths.emplace_back(path);
  }
  return has_own_header ? Paths{paths} : std::nullopt;
}

/// NVRTC ends the process if it cannot write the trace, so that goes to memory.
Outcome invoke_traced(Invocation invocation, Paths& opened, Where where) {
  const bool is_traced = std::ranges::any_of(invocation.flags, [](const std::string& flag) {
    return flag.find("fdevice-time-trace") != std::string::npos;
  });
  if (nvrtc(where).version < 13000 || is_traced) return invoke(invocation, where);
  const os::TemporaryFolder folder;
  if (folder.path().empty()) return invoke(invocation, where);
  const std::string stem = folder.path() + "/trace";
  const os::MemoryFile file{stem + ".json"};
  if (!file.usable()) return invoke(invocation, where);
  invocation.flags.push_back("--fdevice-time-trace=" + stem);
  Outcome outcome = invoke(invocation, where);
  try {
    if (outcome.ok) opened = headers_in_trace(os::read_file(stem + ".json"));
  } catch (const std::system_error&) {
    opened.reset();
  }
  return outcome;
}

Invocation with_target(const Request& request, Where where) {
  Invocation invocation = request.invocation;
  Arch arch = request.arch;
  const std::vector<int> numbers = supported_architectures(where);
  if (std::ranges::count(numbers, arch.number) == 0) {
    const auto later = std::ranges::upper_bound(numbers, arch.number);
    if (!request.is_for_device || later == numbers.begin()) {
      std::vector<std::string> names;
      names.reserve(numbers.size());
      for (const int number : numbers) names.push_back(Arch{number}.name());
      throw CompileError(text("compiling {}: NVRTC {} has no {}; it has {}", invocation.source.name,
                              cuda_version_text(nvrtc(where).version), arch.name(), listed(names)),
                         where);
    }
    arch = {later[-1]};
    invocation.format = Format::ptx;
  }
  invocation.flags.push_back("--gpu-architecture=" + (invocation.format == Format::ptx
                                                          ? "compute" + arch.name().substr(2)
                                                          : arch.name()));
  return invocation;
}

/// Nothing if there are no precompiled headers to use, or anything went wrong with them. So an
/// error is always reported from a compile without.
std::optional<Artifact> build_precompiled(const Invocation& invocation, const HeaderSearch& headers,
                                          const std::string& key, Where where) {
  Invocation prologue = invocation;
  prologue.source.text = headers.prologue();
  prologue.expressions.clear();
  const auto precompiled = precompiled_for(key, std::move(prologue), where);
  if (!precompiled) return std::nullopt;
  Outcome outcome = compile_with_evidence(invocation, headers, [&](Invocation call) {
    call.flags.insert(call.flags.end(),
                      {"--use-pch=" + precompiled->file(), "--pch-messages=false"});
    return invoke(call, where);
  });
  if (outcome.log.find("precompiled header") != std::string::npos) {
    forsake_prologue(key);
    return std::nullopt;
  }
  if (!outcome.ok || !precompiled->dependencies.hold()) return std::nullopt;
  const std::string& earlier = precompiled->warnings;
  return Artifact{std::move(outcome.code),
                  earlier + (earlier.empty() || outcome.log.empty() ? "" : "\n\n") + outcome.log,
                  precompiled->dependencies};
}

Artifact build(const Request& request, bool precompile_headers, Where where) {
  const Invocation invocation = with_target(request, where);
  HeaderSearch headers{request};
  std::string key = request.setting();
  append_field(key, headers.prologue());
  if (auto artifact =
          precompile_headers ? build_precompiled(invocation, headers, key, where) : std::nullopt)
    return std::move(*artifact);

  Paths opened;
  Outcome outcome = compile_with_evidence(invocation, headers, [&](Invocation call) {
    return opened ? invoke(call, where) : invoke_traced(std::move(call), opened, where);
  });
  if (!outcome.ok) {
    throw CompileError(text("{} does not compile:\n{}", invocation.source.name, outcome.log), where,
                       outcome.log.size());
  }
  Artifact artifact{std::move(outcome.code), std::move(outcome.log), headers.finish(opened)};
  if (precompile_headers) remember_prologue(key, artifact.dependencies);
  return artifact;
}

}  // namespace

Compiled compile_request(const Request& request, const CompileOptions& options, Where where) {
  const auto finish = [&](Artifact artifact, bool was_cached) {
    // The image's lines are not the source's, so it must not go by the source's name.
    const std::string name = text("{} (compiled)", request.invocation.source.name);
    return Compiled{Access::make<Image>(std::make_shared<const ImageState>(
                        name, std::move(artifact.code), where, std::move(artifact.log))),
                    std::move(artifact.dependencies), was_cached};
  };
  const std::optional<Cache> cache = options.cache ? std::optional{Cache{}} : std::nullopt;
  if (!cache || !cache->obstacle().empty())
    return finish(build(request, options.precompile_headers, where), false);

  const std::string key = request.key();
  if (auto found = cache->find(key)) return finish(std::move(*found), true);
  // Only a holder that has been stopped, rather than killed, uses up this time.
  constexpr int patience_in_seconds = 120;
  const os::FileLock lock{cache->lock_path(key), patience_in_seconds};
  if (auto found = cache->find(key)) return finish(std::move(*found), true);
  Artifact artifact = build(request, options.precompile_headers, where);
  cache->store(key, artifact);
  return finish(std::move(artifact), false);
}

}  // namespace gantry::detail
