#include <algorithm>
#include <system_error>

#include "detail/format.hpp"
#include "driver/api.hpp"
#include "jit/advice.hpp"
#include "jit/compilers/compilers.hpp"
#include "jit/compilers/precompiled.hpp"
#include "jit/evidence/evidence.hpp"
#include "jit/evidence/probe.hpp"
#include "jit/headers/hosted.hpp"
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
Outcome invoke_traced(const Nvrtc& api, Invocation invocation, Paths& opened, Where where) {
  const bool is_traced = std::ranges::any_of(invocation.flags, [](const std::string& flag) {
    return flag.find("fdevice-time-trace") != std::string::npos;
  });
  if (api.version < 13000 || is_traced) return invoke(api, invocation, where);
  const os::TemporaryFolder folder;
  if (folder.path().empty()) return invoke(api, invocation, where);
  const std::string stem = folder.path() + "/trace";
  const os::MemoryFile file{stem + ".json"};
  if (!file.usable()) return invoke(api, invocation, where);
  invocation.flags.push_back("--fdevice-time-trace=" + stem);
  Outcome outcome = invoke(api, invocation, where);
  // A failure can leave NVRTC tracing, so that the next compile would write `.json` in the working
  // folder. A traced compile that succeeds ends that.
  if (!outcome.ok)
    invoke(api,
           {.source = {"", "empty.cu"}, .flags = {invocation.flags.back()}, .format = Format::ptx},
           where);
  try {
    if (outcome.ok) opened = headers_in_trace(os::read_file(stem + ".json"));
  } catch (const std::system_error&) {
    opened.reset();
  }
  return outcome;
}

/// What is compiled for: a GPU that is newer than NVRTC gets PTX.
Output output_for(const Nvrtc& api, const Request& request, Where where) {
  const std::vector<int>& numbers = api.architectures;
  const Format format = request.is_lto ? Format::ptx : request.invocation.format;
  if (std::ranges::count(numbers, request.arch.number) != 0) return {request.arch, format};
  const auto later = std::ranges::upper_bound(numbers, request.arch.number);
  if (request.driver != 0 && later != numbers.begin()) return {{later[-1]}, Format::ptx};
  std::vector<std::string> names;
  names.reserve(numbers.size());
  for (const int number : numbers) names.push_back(Arch{number}.name());
  throw CompileError(
      str_format("compiling {}: NVRTC {} has no {}; it has {}", request.invocation.source.name,
                 cuda_version_text(api.version), request.arch.name(), listed(names)),
      where);
}

std::size_t count_errors(std::string_view log) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = log.find("error", at)) != std::string_view::npos; ++at) ++count;
  return count;
}

/// One way to compile a request: freestanding or hosted, for one architecture.
class Attempt {
 public:
  Attempt(const Nvrtc& api, const Request& request, HeaderSearch& headers, Output output,
          const HostedMode& hosted_mode, Where where)
      : api_(api),
        request_(request),
        headers_(headers),
        output_(output),
        hosted_mode_(hosted_mode),
        invocation_(request.invocation),
        where_(where) {
    invocation_.format = output.format;
    std::vector<std::string> flags{"--device-int128"};
    for (const std::string& define : request.defines) flags.push_back("-D" + define);
    for (const std::string& folder : hosted_mode.folders) flags.push_back("-I" + folder);
    flags.insert(flags.end(), hosted_mode.flags.begin(), hosted_mode.flags.end());
    for (const std::string& name : request.pre_includes) flags.push_back("--pre-include=" + name);
    if (request.is_relocatable) flags.emplace_back("--relocatable-device-code=true");
    if (request.has_flag({"--device-int128", "-device-int128"})) flags.erase(flags.begin());
    invocation_.flags.insert(invocation_.flags.begin(), flags.begin(), flags.end());
  }

  /// Nothing if the source does not compile, when `log` says why.
  std::optional<Artifact> build(bool precompile_headers) {
    const std::string key = prologue_key();
    precompile_headers = precompile_headers && !request_.is_relocatable;
    if (auto artifact = precompile_headers ? build_precompiled(key) : std::nullopt) return artifact;

    Paths opened;
    const Invoker compiler = [&](Invocation call) {
      call = with_arch(std::move(call));
      return opened ? invoke(api_, call, where_)
                    : invoke_traced(api_, std::move(call), opened, where_);
    };
    Outcome outcome = request_.is_relocatable
                          ? compile_then_describe(invocation_, headers_, compiler, true)
                          : compile_with_evidence(invocation_, headers_, compiler);
    if (outcome.ok && request_.is_lto) add_lto_ir(outcome);
    log = without_own_folder(std::move(outcome.log));
    if (!outcome.ok) return std::nullopt;
    refuse_tile_kernels(request_, headers_, outcome.code, where_);
    headers_.use_folders(hosted_mode_.folders, hosted_mode_.folder);
    Artifact artifact{std::move(outcome.code), log, headers_.finish(opened), least_driver()};
    if (precompile_headers) remember_prologue(key, artifact.dependencies);
    return artifact;
  }

  std::string log;

 private:
  [[nodiscard]] Invocation with_arch(Invocation call) const {
    const std::string name = output_.arch.name();
    call.flags.push_back("--gpu-architecture=" +
                         (call.format == Format::cubin ? name : "compute" + name.substr(2)));
    return call;
  }

  [[nodiscard]] int least_driver() const {
    return output_.format == Format::ptx ? api_.version : api_.version / 1000 * 1000;
  }

  [[nodiscard]] std::string prologue_key() const {
    std::string key = request_.portable_setting() + request_.paths() + api_.toolkit.identity;
    for (const std::string& flag : with_arch(invocation_).flags) append_field(key, flag);
    append_field(key, headers_.prologue());
    return key;
  }

  [[nodiscard]] std::string without_own_folder(std::string lines) const {
    const std::string& own = hosted_mode_.folder;
    for (std::size_t at = 0; !own.empty() && (at = lines.find(own, at)) != std::string::npos;)
      lines.replace(at, own.size(), "<gantry>");
    return lines;
  }

  void add_lto_ir(Outcome& outcome) const {
    Invocation call = invocation_;
    call.format = Format::other;
    call.flags.emplace_back("-dlto");
    Outcome ir = invoke(api_, with_arch(std::move(call)), where_);
    if (ir.ok) {
      outcome.code = lto_unit(ir.code, outcome.code, output_.arch);
    } else {
      outcome = std::move(ir);
    }
  }

  /// Nothing if there are no precompiled headers to use, or anything went wrong with them. So an
  /// error is always reported from a compile without.
  [[nodiscard]] std::optional<Artifact> build_precompiled(const std::string& key) const {
    Invocation prologue = with_arch(invocation_);
    prologue.source.text = headers_.prologue();
    prologue.expressions.clear();
    const auto precompiled = precompiled_for(api_, key, std::move(prologue), where_);
    if (!precompiled) return std::nullopt;
    Outcome outcome = compile_with_evidence(invocation_, headers_, [&](Invocation call) {
      call.flags.insert(call.flags.end(),
                        {"--use-pch=" + precompiled->file(), "--pch-messages=false"});
      return invoke(api_, with_arch(std::move(call)), where_);
    });
    if (outcome.log.find("precompiled header") != std::string::npos) {
      discard_prologue(key);
      return std::nullopt;
    }
    if (!outcome.ok || !precompiled->dependencies.are_current()) return std::nullopt;
    refuse_tile_kernels(request_, headers_, outcome.code, where_);
    const std::string& earlier = precompiled->warnings;
    Artifact artifact{
        std::move(outcome.code),
        without_own_folder(earlier + (earlier.empty() || outcome.log.empty() ? "" : "\n\n") +
                           outcome.log),
        precompiled->dependencies, least_driver()};
    // The text after the prologue may have __TIME__ in it.
    artifact.dependencies.complete = headers_.is_repeatable();
    return artifact;
  }

  const Nvrtc& api_;
  const Request& request_;
  HeaderSearch& headers_;
  Output output_;
  const HostedMode& hosted_mode_;
  Invocation invocation_;
  Where where_;
};

/// Of the two logs, the one that is about the source and not about the way it was compiled.
const std::string& more_relevant_log(const std::string& freestanding, const std::string& hosted) {
  return freestanding.find("open source file") != std::string::npos ||
                 count_errors(hosted) <= count_errors(freestanding)
             ? hosted
             : freestanding;
}

void add_warnings(Artifact& artifact, std::vector<std::string> warnings) {
  if (!artifact.log.empty()) warnings.insert(warnings.begin(), artifact.log);
  artifact.log = join(warnings, "\n");
}

/// Code for this very GPU may as well use the instructions that only it has, as `sm_90a` does.
Arch specific_arch_or_refuse(const Request& request, const HeaderSearch& headers,
                             const std::string& log, Arch tried, Where where) {
  const std::optional<Arch> specific = specific_arch_for(log, tried);
  if (request.driver == 0 || !specific || specific->number != request.arch.number)
    refuse_source(request, headers, log, where);
  return *specific;
}

}  // namespace

std::string identity_of_nvrtc(Where where) {
  std::string fields;
  for (const Toolkit& candidate : toolkits(where)) {
    append_field(fields, candidate.identity);
    for (const std::string& folder : candidate.include_paths) append_field(fields, folder);
  }
  return fields;
}

// Source that was written for NVRTC often declares standard names itself, which a hosted compile
// would contradict. So each source gets whichever of the two takes it.
Artifact build_with_nvrtc(const Request& request, bool precompile_headers, Where where) {
  const Nvrtc& api = choose_nvrtc(request.arch, request.invocation.format, request.driver, where);
  HeaderSearch headers{request, api.toolkit.include_paths};
  Output output = output_for(api, request, where);
  const auto attempt_with = [&](const HostedMode& hosted_mode, std::string& log) {
    for (;;) {
      Attempt attempt{api, request, headers, output, hosted_mode, where};
      std::optional<Artifact> artifact = attempt.build(precompile_headers);
      log = std::move(attempt.log);
      if (artifact)
        add_warnings(*artifact, differences_from_nvcc(request, headers, artifact->code));
      if (artifact || log.find("ptxas") == std::string::npos) return artifact;
      output.arch = specific_arch_or_refuse(request, headers, log, output.arch, where);
    }
  };

  const bool is_hosted_first = expects_hosting(headers);
  std::string freestanding_log;
  std::string hosted_log;
  for (const bool is_hosted : {is_hosted_first, !is_hosted_first}) {
    HostedMode hosted_mode =
        is_hosted ? hosted_mode_for(headers, where) : HostedMode{"", headers.folders(), {}};
    std::string& log = is_hosted ? hosted_log : freestanding_log;
    if (auto artifact = attempt_with(hosted_mode, log)) return std::move(*artifact);
    for (std::string last = log; adjust_for_errors(hosted_mode, last, headers);) {
      if (auto artifact = attempt_with(hosted_mode, last)) return std::move(*artifact);
      if (count_errors(last) < count_errors(log)) log = last;
    }
  }
  refuse_source(request, headers, more_relevant_log(freestanding_log, hosted_log), where);
}

}  // namespace gantry::detail
