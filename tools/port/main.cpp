#include <algorithm>
#include <filesystem>

#include "files.hpp"
#include "json.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "plan.hpp"
#include "terminal.hpp"

namespace gantry::port {
namespace {

namespace fs = std::filesystem;
using program::PortOptions;
using program::Status;

std::string as_json(const Source& source, const Outcome& outcome) {
  const auto text_or_null = [](std::string_view value) {
    return value.empty() ? "null" : program::json_string(value);
  };
  const bool is_ported = !outcome.form.empty();
  return str_format(R"({{"line": {}, "ported": {}, "reason": {}, "form": {}, "note": {}}})",
                    source.line_of(outcome.offset), is_ported,
                    text_or_null(is_ported ? "" : outcome.note), text_or_null(outcome.form),
                    text_or_null(is_ported ? outcome.note : ""));
}

Status report(const PortOptions& options, const Source& source, Plan plan) {
  std::ranges::sort(plan.outcomes, {}, &Outcome::offset);
  const auto print_note = [&](std::size_t offset, std::string_view kind, std::string_view message) {
    program::print_note(
        program::one_line(str_format("{}:{}:{}: {}: {}", options.file, source.line_of(offset),
                                     offset - source.line_start(offset) + 1, kind, message)));
  };
  const auto left = static_cast<std::size_t>(std::ranges::count(plan.outcomes, "", &Outcome::form));
  for (const Diagnostic& other : plan.remarks) print_note(other.offset, "warning", other.message);
  std::vector<std::string> sites;
  for (const Outcome& outcome : plan.outcomes) {
    if (options.json) {
      sites.push_back(as_json(source, outcome));
    } else if (outcome.form.empty()) {
      print_note(outcome.offset, "warning", "this launch is left as it is: " + outcome.note);
    } else if (!outcome.note.empty()) {
      print_note(outcome.offset, "note", outcome.note);
    }
  }
  const std::size_t count = plan.outcomes.size();
  if (options.json) {
    program::print(str_format("{{\"schema\": 1, \"sites\": [{}]}}\n", detail::join(sites, ",\n ")));
  } else {
    program::print_note(str_format(
        "{}: {} of {} {} ported{}", options.file, count - left, count,
        count == 1 ? "launch" : "launches",
        left == 0 ? "" : "; for the rest, include <gantry/legacy.h> and link gantry::legacy"));
  }
  return left == 0 ? Status::fine : Status::finding;
}

void write_in_place(const std::string& file, const std::string& contents) {
  const std::string path = detail::os::real_path(file);
  const fs::perms permissions = fs::status(path).permissions();
  program::write_bytes(path, contents);
  fs::permissions(path, permissions);
}

void print_diff(const std::string& file, const std::string& contents) try {
  const detail::os::TemporaryFolder folder;
  if (folder.path().empty()) throw Error("no temporary folder could be made for the diff");
  const std::string ported = folder.path() + "/ported";
  program::write_bytes(ported, contents);
  const std::string diff =
      detail::os::run_captured({"diff", "-a", "-u", "-L", file, "-L", file, "--", file, ported},
                               true)
          .output;
  if (!diff.starts_with("--- ")) throw Error("diff failed: " + diff);
  program::print(diff);
} catch (const std::system_error& error) {
  throw Error(
      str_format("cannot run diff, which --write does without: {}", error.code().message()));
}

/// A header that is missing, or that a header expects before it, may be what includes cuda.h.
TranslationUnit parse(const std::string& path, const std::string& contents, Flags& flags) {
  TranslationUnit unit{path, contents, flags.for_clang};
  if (unit.global_names.contains("CUfunction")) return unit;
  flags.for_clang.insert(flags.for_clang.end(), {"-include", "cuda.h"});
  return {path, contents, flags.for_clang};
}

Status port_file(const PortOptions& options) {
  if (options.file == "-") throw Error("port takes a file, whose name tells its language");
  const std::string contents = program::read_bytes(options.file);
  if (contents.find('\0') < contents.find_last_not_of('\0'))
    throw Error(options.file + ": it has NUL bytes, so it is binary or UTF-16; save it as UTF-8");
  Flags flags{options};
  if (options.typed && flags.is_c)
    throw Error(options.file + ": --typed writes C++, and this is C");
  std::optional<Kernels> kernels;
  if (!options.kernels.empty()) kernels = read_kernels(options, flags);
  if (options.typed && !kernels)
    program::print_note(
        "gantry: warning: --typed needs --kernels, since a setter need not be one parameter");

  const TranslationUnit unit = parse(options.file, contents, flags);
  const Fallbacks fallbacks = find_fallbacks(unit);
  const HostFile file{options.file, flags, unit, fallbacks.text};
  const Plan plan = make_plan(file, fallbacks, kernels, options.typed);
  const std::string ported = plan.edits.applied();
  if (options.write && ported != contents) write_in_place(options.file, ported);
  if (!options.write && !options.json && ported != contents) print_diff(options.file, ported);
  return report(options, file.source, plan);
}

}  // namespace
}  // namespace gantry::port

extern "C" gantry::program::Status gantry_port(const gantry::program::PortOptions& options) {
  return gantry::port::port_file(options);
}
