#include <algorithm>
#include <filesystem>

#include <clang-c/CXCompilationDatabase.h>

#include "commands.hpp"
#include "files.hpp"
#include "flow.hpp"
#include "jit/toolkit.hpp"
#include "json.hpp"
#include "os/files.hpp"
#include "rewrite.hpp"
#include "stand_ins.hpp"
#include "terminal.hpp"

namespace gantry::port {
namespace {

namespace fs = std::filesystem;
using detail::text;
using program::PortOptions;
using program::Status;

std::vector<std::string> flags_in_database(const fs::path& folder, const fs::path& file) {
  std::vector<std::string> flags;
  if (!fs::exists(folder / "compile_commands.json")) return flags;
  const std::shared_ptr<void> database{
      clang_CompilationDatabase_fromDirectory(folder.c_str(), nullptr),
      clang_CompilationDatabase_dispose};
  if (!database) throw Error(text("{}/compile_commands.json cannot be read", folder.string()));
  const std::shared_ptr<void> commands{
      clang_CompilationDatabase_getCompileCommands(database.get(), file.c_str()),
      clang_CompileCommands_dispose};
  if (clang_CompileCommands_getSize(commands.get()) == 0) return flags;

  // Only what decides the meaning of the text: other flags would have clang write files.
  CXCompileCommand command = clang_CompileCommands_getCommand(commands.get(), 0);
  const fs::path directory = taken(clang_CompileCommand_getDirectory(command));
  const unsigned count = clang_CompileCommand_getNumArgs(command);
  for (unsigned i = 1; i < count; ++i) {
    const std::string flag = taken(clang_CompileCommand_getArg(command, i));
    if (flag.starts_with("-std=") || flag == "-ansi" || flag == "-m32") flags.push_back(flag);
    for (const std::string_view name :
         {"-D", "-U", "-x", "-I", "-isystem", "-iquote", "-include"}) {
      if (!flag.starts_with(name)) continue;
      const std::string value = flag != name || i + 1 == count
                                    ? flag.substr(name.size())
                                    : taken(clang_CompileCommand_getArg(command, ++i));
      const bool is_path = (name == "-I" || name[1] == 'i') && fs::exists(directory / value);
      flags.insert(flags.end(),
                   {std::string(name), is_path ? (directory / value).string() : value});
    }
  }
  return flags;
}

std::vector<std::string> own_flags(const PortOptions& options) {
  const fs::path file = fs::absolute(options.file).lexically_normal();
  if (!options.flags.empty()) return options.flags;
  if (!options.build_folder.empty()) {
    if (!fs::exists(fs::path(options.build_folder) / "compile_commands.json"))
      throw Error(text("{} has no compile_commands.json", options.build_folder));
    return flags_in_database(options.build_folder, file);
  }
  for (fs::path folder = file.parent_path(); folder != folder.parent_path();
       folder = folder.parent_path()) {
    for (const fs::path& place : {folder, folder / "build"}) {
      if (auto flags = flags_in_database(place, file); !flags.empty()) return flags;
    }
  }
  return {};
}

std::vector<std::string> all_flags(const PortOptions& options) {
  std::vector<std::string> flags;
  if (!options.file.ends_with(".c")) flags = {"-x", "c++"};
  const std::vector<std::string> own = own_flags(options);
  flags.insert(flags.end(), own.begin(), own.end());
  // With <gantry/legacy.h> emptied, the calls have their own names.
  flags.insert(flags.end(), {"-w", "-ferror-limit=0", "-fno-spell-checking", "-Wno-everything",
                             "-DGANTRY_LEGACY_H", "-isystem", GANTRY_CUDA_INCLUDE});
  try {
    for (const std::string& path : detail::toolkit({}).include_paths)
      flags.insert(flags.end(), {"-isystem", path});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the flags may name a cuda.h
  }
  flags.insert(flags.end(),
               {"-include", "cuda.h"});  // it may come only through a header that is missing
  return flags;
}

Status report(const PortOptions& options, const std::list<Call>& calls, const Verdicts& verdicts,
              const Source& source) {
  std::vector<std::string> sites;
  for (const Call& call : calls) {
    if (call.verb != Verb::launch || call.name->in_directive) continue;
    const auto refused = verdicts.refused.find(&call);
    const bool is_ported = refused == verdicts.refused.end();
    const std::size_t line = source.line_of(call.name->range.begin);
    sites.push_back(text(R"({{"line": {}, "ported": {}, "reason": {}}})", line, is_ported,
                         is_ported ? "null" : program::json_string(refused->second)));
    if (is_ported || options.json) continue;
    program::remark(text("{}:{}:{}: warning: this launch is left as it is: {}", options.file, line,
                         call.name->range.begin - source.line_start(call.name->range.begin) + 1,
                         refused->second));
  }
  if (options.json) {
    program::print(text("{{\"schema\": 1, \"sites\": [{}]}}\n", detail::join(sites, ",\n ")));
  } else {
    program::remark(
        text("{}: {} of {} ported{}", options.file, sites.size() - verdicts.refused.size(),
             sites.size() == 1 ? "1 launch" : text("{} launches", sites.size()),
             verdicts.refused.empty()
                 ? ""
                 : "; for the rest, include <gantry/legacy.h> and link gantry::legacy"));
  }
  return verdicts.refused.empty() ? Status::fine : Status::finding;
}

void write_in_place(const std::string& file, const std::string& contents) {
  const std::string path = detail::os::real_path(file);
  const fs::perms permissions = fs::status(path).permissions();
  program::write_bytes(path, contents);
  fs::permissions(path, permissions);
}

Status port_file(const PortOptions& options) {
  if (options.file == "-") throw Error("port takes a file, whose name tells its language");
  Source source{program::read_bytes(options.file)};
  if (source.bytes.find('\0') < source.bytes.find_last_not_of('\0'))
    throw Error(options.file + ": it has NUL bytes, so it is binary or UTF-16; save it as UTF-8");
  const Goal goal{
      options.kernels.empty() ? std::nullopt : std::optional{program::read_image(options.kernels)},
      options.typed};
  const std::vector<std::string> flags = all_flags(options);
  std::optional<Syntax> parsed{std::in_place, options.file, source, flags};
  if (const std::string prelude = stand_ins(*parsed); !prelude.empty())
    parsed.emplace(options.file, source, flags, prelude);
  const Syntax& syntax = *parsed;
  if (options.typed && syntax.is_c)
    throw Error(options.file + ": --typed writes C++, and this is C");

  std::list<Call> calls = find_calls(syntax);
  const Meddlers meddlers = find_meddlers(syntax, calls);
  const Handovers handovers = trace_flow(syntax, calls, meddlers);
  const Verdicts verdicts = make_plans(syntax, calls, meddlers, handovers, goal);
  const bool is_c89 = syntax.is_c && std::ranges::any_of(flags, [](const std::string& flag) {
                        return flag == "-ansi" || (flag.starts_with("-std=") &&
                                                   (flag.ends_with("89") || flag.ends_with("90")));
                      });
  const Edits edits = rewrite(verdicts.plans, calls, syntax, {is_c89, options.typed});
  const std::string ported = edits.applied();
  if (options.write && ported != source.bytes) write_in_place(options.file, ported);
  if (!options.write && !options.json) program::print(edits.unified_diff(options.file));
  return report(options, calls, verdicts, source);
}

}  // namespace
}  // namespace gantry::port

extern "C" gantry::program::Status gantry_port(const gantry::program::PortOptions& options) {
  return gantry::port::port_file(options);
}
