#include <algorithm>
#include <deque>
#include <set>

#include <gantry/check/verify.hpp>

#include "abi/spelling.hpp"
#include "check/report.hpp"
#include "commands/check_output.hpp"
#include "commands/checked_files.hpp"
#include "commands/commands.hpp"
#include "image/text.hpp"
#include "os/files.hpp"
#include "signatures/signature_text.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::str_format;

/// An argument or a file, and the signatures in it.
struct SignatureSource {
  LineIndex lines;
  bool is_file;
  std::vector<WrittenSignature> signatures;
};

/// One signature against one file, or against none if none has its kernel.
struct Trial {
  const SignatureSource* source;
  const WrittenSignature* signature;
  CheckedFile* file;
  Report report;

  [[nodiscard]] std::string_view symbol() const { return detail::Access::state(report)->symbol; }
};

std::optional<Abi> abi_option(const std::string& name) {
  for (const Abi abi : {Abi::lp64, Abi::llp64, Abi::ilp32, Abi::ilp32_sysv}) {
    if (detail::spelling(abi) == name) return abi;
  }
  if (name.empty()) return std::nullopt;
  throw Error(str_format("'{}' is no ABI; write lp64, llp64, ilp32 or ilp32_sysv", name));
}

/// A file that is missing is still reported as a file, if its name looks like one.
bool is_path(const std::string& argument) {
  const bool looks_like_path = argument.find_first_of("({; ") == std::string::npos &&
                               argument.find_first_of("./\\") != std::string::npos;
  return argument == "-" || looks_like_path || detail::os::stamp(argument).has_value();
}

SignatureSource read_signatures(const std::string& name, std::string bytes, bool is_file,
                                detail::TypeStore& store) {
  const std::string contents = detail::normalise_text(std::move(bytes));
  SignatureSource source{{name, contents}, is_file, parse_signatures(name, contents, store)};
  if (source.signatures.empty()) throw Error(str_format("{}: it has no signature in it", name));
  return source;
}

/// Against each file that has the kernel.
void try_signature(const SignatureSource& source, const WrittenSignature& signature,
                   const CheckedFiles& files, const Target& target, std::vector<Trial>& trials) {
  const auto verify = [&](const CheckedFile& file, const std::string& name) {
    return detail::verify(signature.parameters, file.image(), name, target, {});
  };
  const std::size_t before = trials.size();
  const std::vector<CheckedFile*> candidates = files.candidates(signature.resolved_kernel);
  for (CheckedFile* file : candidates) {
    // An instantiation may be known by the very words that asked for it.
    for (const std::string* name : {&signature.kernel, &signature.resolved_kernel}) {
      if (!file->has_kernel(*name)) continue;
      trials.push_back({&source, &signature, file, verify(*file, *name)});
      break;
    }
  }
  if (trials.size() != before) return;
  const Report missing =
      candidates.empty() ? detail::refusal(str_format("{}: no such kernel in any of the {} files",
                                                      signature.kernel, files.size()))
                         : verify(*candidates.front(), signature.kernel);
  trials.push_back({&source, &signature, nullptr, missing});
}

/// Overloads may lie in different files. So a signature that matches one file is not held against
/// another file's kernel, if that has a signature of its own.
void drop_other_overloads(std::vector<Trial>& trials) {
  std::set<const WrittenSignature*> matched_signatures;
  std::set<std::pair<const CheckedFile*, std::string_view>> matched_kernels;
  for (const Trial& trial : trials) {
    if (!trial.report.ok()) continue;
    matched_signatures.insert(trial.signature);
    matched_kernels.emplace(trial.file, trial.symbol());
  }
  std::erase_if(trials, [&](const Trial& trial) {
    return !trial.report.ok() && matched_signatures.contains(trial.signature) &&
           matched_kernels.contains({trial.file, trial.symbol()});
  });
}

/// A finding is placed where a person can mend it: in a file of signatures, or else at the kernel.
CheckResult result_of(const Trial& trial) {
  const auto& [source, signature, file, report] = trial;
  CheckResult result{signature->kernel, source->lines.place_of(signature->offset),
                     file != nullptr ? file->name() : "", report};
  for (const Finding& finding : report.findings()) {
    const Place in_signature = source->lines.place_of(
        finding.parameter ? signature->parameter_offsets[*finding.parameter] : signature->offset);
    const bool belongs_at_kernel = !source->is_file && file != nullptr;
    result.places.push_back(
        belongs_at_kernel ? file->place_of(trial.symbol(), finding.parameter).value_or(in_signature)
                          : in_signature);
  }
  return result;
}

Status show_trials(const std::vector<Trial>& trials, const CheckOptions& options) {
  const bool is_fine = std::ranges::all_of(
      trials, [&](const Trial& trial) { return passes(trial.report, options.strict); });
  if (options.json) print(str_format(R"({{"schema": 1, "ok": {}, "checks": [)", is_fine));
  for (const Trial& trial : trials) {
    const CheckResult result = result_of(trial);
    const char* separator = &trial == trials.data() ? "\n " : ",\n ";
    print(options.json ? separator + as_json(result, options.strict)
                       : as_diagnostics(result, options.strict));
  }
  if (options.json) print("\n]}\n");
  return is_fine ? Status::fine : Status::finding;
}

}  // namespace

Status check(const CheckOptions& options) {
  const Target target{abi_option(options.abi), arch_option(options.arch)};
  std::vector<std::string> paths{options.file};
  std::vector<std::string> written;
  for (const std::string& argument : options.arguments)
    (is_path(argument) ? paths : written).push_back(argument);
  if (written.empty() && options.signature_files.empty()) {
    throw Error(
        "there is nothing to check; give a signature such as 'k(float*, int)', or --signatures "
        "FILE");
  }
  if (std::ranges::count(options.signature_files, "-") + std::ranges::count(paths, "-") > 1)
    throw Error("standard input can be read only once");

  detail::TypeStore store;
  std::deque<SignatureSource> sources;
  for (const std::string& signature : written) {
    sources.push_back(
        read_signatures(str_format("<argument {}>", sources.size() + 1), signature, false, store));
  }
  for (const std::string& path : options.signature_files)
    sources.push_back(read_signatures(name_of(path), read_bytes(path), true, store));

  const CheckedFiles files{paths, options};
  std::vector<Trial> trials;
  for (const SignatureSource& source : sources) {
    for (const WrittenSignature& signature : source.signatures)
      try_signature(source, signature, files, target, trials);
  }
  drop_other_overloads(trials);
  return show_trials(trials, options);
}

}  // namespace gantry::program
