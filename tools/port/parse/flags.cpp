#include "parse/flags.hpp"

#include <algorithm>
#include <filesystem>

#include <clang-c/CXCompilationDatabase.h>

#include <gantry/error.hpp>

#include "detail/format.hpp"
#include "jit/compilers/toolkit.hpp"
#include "os/os.hpp"
#include "parse/clang.hpp"

namespace gantry::port {
namespace {

namespace fs = std::filesystem;
using detail::str_format;
using program::PortOptions;

std::vector<std::string> flags_in_database(const fs::path& folder, const fs::path& file) {
  std::vector<std::string> flags;
  if (!fs::exists(folder / "compile_commands.json")) return flags;
  const std::shared_ptr<void> database{
      clang_CompilationDatabase_fromDirectory(folder.c_str(), nullptr),
      clang_CompilationDatabase_dispose};
  if (!database)
    throw Error(str_format("{}/compile_commands.json cannot be read", folder.string()));
  const std::shared_ptr<void> commands{
      clang_CompilationDatabase_getCompileCommands(database.get(), file.c_str()),
      clang_CompileCommands_dispose};
  if (clang_CompileCommands_getSize(commands.get()) == 0) return flags;

  // Only what decides the meaning of the text: other flags would have clang write files.
  CXCompileCommand command = clang_CompileCommands_getCommand(commands.get(), 0);
  const fs::path directory = to_string(clang_CompileCommand_getDirectory(command));
  const unsigned count = clang_CompileCommand_getNumArgs(command);
  for (unsigned i = 1; i < count; ++i) {
    const std::string flag = to_string(clang_CompileCommand_getArg(command, i));
    if (flag.starts_with("-std=") || flag == "-ansi" || flag == "-m32") flags.push_back(flag);
    for (const std::string_view name :
         {"-D", "-U", "-x", "-I", "-isystem", "-iquote", "-include"}) {
      if (!flag.starts_with(name)) continue;
      const std::string value = flag != name || i + 1 == count
                                    ? flag.substr(name.size())
                                    : to_string(clang_CompileCommand_getArg(command, ++i));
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
      throw Error(str_format("{} has no compile_commands.json", options.build_folder));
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

}  // namespace

Flags::Flags(const PortOptions& options) : own(own_flags(options)) {
  const std::vector<std::string> languages = values_of("-x");
  is_c = languages.empty() ? options.file.ends_with(".c") : languages.back() == "c";
  is_c89 = is_c && std::ranges::any_of(own, [](const std::string& flag) {
             return flag == "-ansi" ||
                    (flag.starts_with("-std=") && (flag.ends_with("89") || flag.ends_with("90")));
           });
  const std::string extension = fs::path{options.file}.extension().string();
  is_header = extension.starts_with(".h") || extension == ".cuh" || extension == ".inl";

  for_clang = {"-x", is_c ? "c" : "c++"};
  // Unless a distribution has patched it, libclang looks for <stddef.h> under the working folder.
  for (const fs::path& folder : {fs::path(detail::os::own_folder()) / "gantry/clang/resources",
                                 fs::path(GANTRY_CLANG_RESOURCES)}) {
    if (!fs::exists(folder / "include/stddef.h")) continue;
    for_clang.insert(for_clang.end(), {"-resource-dir", folder.string()});
    break;
  }
  for_clang.insert(for_clang.end(), own.begin(), own.end());
  // With <gantry/legacy.h> emptied, the calls have their own names.
  for_clang.insert(for_clang.end(), {"-ferror-limit=0", "-fno-spell-checking", "-Wno-everything",
                                     "-Werror=implicit-function-declaration", "-DGANTRY_LEGACY_H",
                                     "-isystem", GANTRY_CUDA_INCLUDE});
  try {
    for (const std::string& path : detail::toolkit({}).include_paths)
      for_clang.insert(for_clang.end(), {"-isystem", path});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the flags may name a cuda.h
  }
}

std::vector<std::string> Flags::values_of(std::string_view flag) const {
  std::vector<std::string> values;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i] == flag && i + 1 < own.size()) {
      values.push_back(own[++i]);
    } else if (own[i].starts_with(flag)) {
      values.push_back(own[i].substr(flag.size()));
    }
  }
  return values;
}

}  // namespace gantry::port
