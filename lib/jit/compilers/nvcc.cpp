#include "jit/compilers/nvcc.hpp"

#include <algorithm>
#include <array>
#include <system_error>

#include "detail/format.hpp"
#include "jit/compilers/toolkit.hpp"
#include "os/os.hpp"
#include "os/process.hpp"

namespace gantry::detail {
namespace {

constexpr std::string_view symbol_holder = "__gantry_symbol_";

/// As a C string, or a word of a file of options for GCC or Clang.
std::string quoted(std::string_view word) {
  std::string result = "\"";
  for (const char c : word) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '\n' ? ' ' : c;
  }
  return result + '"';
}

bool file_holds(const Source& source) try {
  const auto stamp = os::stamp(source.name);
  return stamp && stamp->size == source.text.size() &&
         source.name.find_first_of("\"\n") == std::string::npos &&
         os::read_file(source.name) == source.text;
} catch (const std::system_error&) {
  return false;
}

/// The prerequisites of a rule for make.
std::vector<std::string> prerequisites_in(std::string_view rule) {
  std::vector<std::string> paths;
  std::size_t start = rule.find(": ");
  // nvcc writes each on a line of its own, and escapes only spaces.
  for (start = start == std::string_view::npos ? rule.size() : start + 2; start < rule.size();) {
    const std::size_t end = std::min(rule.find('\n', start), rule.size());
    std::string path{rule.substr(start, end - start)};
    start = end + 1;
    if (path.ends_with(" \\")) path.resize(path.size() - 2);
    path.erase(0, path.find_first_not_of(' '));
    for (std::size_t at = 0; (at = path.find("\\ ", at)) != std::string::npos;) path.erase(at, 1);
    if (!path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

/// What the PTX initialises a holder with: `= symbol;`, or `= generic(symbol);`.
std::string symbol_in(std::string_view ptx, std::size_t index) {
  const std::string start = str_format("{}{} = ", symbol_holder, index);
  const std::size_t at = ptx.find(start);
  if (at == std::string_view::npos) return "";
  std::string_view value = ptx.substr(at + start.size());
  if (value.starts_with("generic(")) value.remove_prefix(value.find('(') + 1);
  return std::string(value.substr(0, value.find_first_of(");")));
}

}  // namespace

std::string find_nvcc(Where where) {
#ifdef _WIN32
  throw CompileError("compiling with nvcc is not supported on Windows", where);
#else
  if (const std::string chosen = os::environment("GANTRY_NVCC"); !chosen.empty()) {
    if (std::string path = os::real_path(chosen); !path.empty()) return path;
    throw CompileError(str_format("no nvcc: GANTRY_NVCC is {}, which is not there", chosen), where);
  }
  std::vector<std::string> folders = os::folders_in("PATH");
  for (const std::string& libraries : cuda_library_folders())
    folders.push_back(libraries + "/../bin");
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    if (const std::string home = os::environment(variable); !home.empty())
      folders.insert(folders.begin(), home + "/bin");
  }
  for (const std::string& folder : folders) {
    if (std::string path = os::real_path(folder + "/nvcc"); !path.empty()) return path;
  }
  throw CompileError(
      "no nvcc was found; install the CUDA toolkit, and set CUDA_HOME to it or GANTRY_NVCC to the "
      "program",
      where);
#endif
}

Nvcc::Nvcc(const Request& request, Where where)
    : arch(request.arch),
      program(find_nvcc(where)),
      request_(request),
      where_(where),
      is_file_(file_holds(request.invocation.source)) {
  const std::string& name = request.invocation.source.name;
  if (folder.path().empty())
    throw CompileError(str_format("compiling {}: nvcc needs a temporary folder; set TMPDIR", name),
                       where);
  for (const Source& header : request.invocation.headers) {
    if (os::root_length(header.name) == 0 && header.name.find("..") == std::string::npos) continue;
    throw ArgumentError(
        str_format("compiling {}: for nvcc, the name of a header in memory must be a "
                   "relative path with no '..', and {} is not",
                   name, header.name),
        where);
  }
}

bool Nvcc::may_have_read_other_source() const {
  return is_file_ && !file_holds(request_.invocation.source);
}

bool Nvcc::may_read_options_file() const {
  const std::string flags = join(request_.invocation.flags, " ") +
                            os::environment("NVCC_PREPEND_FLAGS") +
                            os::environment("NVCC_APPEND_FLAGS");
  return std::ranges::any_of(std::array{"-optf", "-options-file", "@"}, [&](const char* sign) {
    return flags.find(sign) != std::string::npos;
  });
}

/// nvcc passes its arguments through a shell. So the user's macros and paths go round it, in a file
/// that the host compiler reads.
std::string Nvcc::host_options() const {
  const std::string headers = quoted(folder.path() + "/headers");
  std::string options = str_format("-iquote {0}\n-I {0}\n", headers);
  if (!is_file_)
    options += str_format("-iquote {}\n", quoted(folder_of(request_.invocation.source.name)));
  for (const std::string& define : request_.defines)
    options += str_format("-D {}\n", quoted(define));
  for (const std::string& path : request_.include_paths)
    options += str_format("-I {}\n", quoted(path));
  return options;
}

std::string Nvcc::main_text(const Invocation& invocation) const {
  const Source& source = request_.invocation.source;
  std::string code;
  for (const std::string& name : request_.pre_includes)
    code += str_format("#include {}\n", quoted(os::stamp(name) ? os::absolute_path(name) : name));
  code += is_file_ ? str_format("#include \"{}\"\n", os::absolute_path(source.name))
                   : str_format("#line 1 {}\n{}\n", quoted(source.name), source.text);
  code += "\n#line 1 \"<instantiations>\"\n" + invocation.source.text.substr(source.text.size());
  for (std::size_t i = 0; i < invocation.expressions.size(); ++i) {
    const std::string& expression = invocation.expressions[i];
    // The host's mention of a kernel instantiates it, and leaves nothing in the device's code.
    code += str_format("extern \"C\" {{ {} const void* {}{} = (const void*){}{}; }}\n",
                       invocation.wants_code ? "" : "__device__", symbol_holder, i,
                       expression.starts_with('&') ? "" : "&", expression);
  }
  return code;
}

std::vector<std::string> Nvcc::command_for(const Invocation& invocation) const {
  const std::string& here = folder.path();
  const std::string virtual_arch = "compute" + arch.name().substr(2);
  std::vector<std::string> command{program,
                                   here + "/main.cu",
                                   "-o",
                                   here + "/output",
                                   "-Xcompiler",
                                   "@" + here + "/host_options",
                                   "-MD",
                                   "-MF",
                                   here + "/output.d",
                                   "-MT",
                                   "output",
                                   "-Wno-deprecated-gpu-targets"};
  if (invocation.format == Format::cubin) {
    command.insert(command.end(), {"-cubin", "-arch=" + arch.name()});
  } else if (invocation.format == Format::ptx) {
    command.insert(command.end(), {"-ptx", "-arch=" + virtual_arch});
  } else {
    command.insert(command.end(), {"-ltoir", "-dlto", "-arch=" + arch.name()});
  }
  if (request_.is_relocatable) command.emplace_back("-rdc=true");
  if (!invocation.wants_code) command.emplace_back("--disable-warnings");
  command.insert(command.end(), invocation.flags.begin(), invocation.flags.end());
  return command;
}

Outcome Nvcc::invoke(const Invocation& invocation) try {
  const std::string output = folder.path() + "/output";
  os::remove_file(output);
  write_sources(folder.path() + "/headers", invocation.headers);
  write_sources(folder.path(),
                {{main_text(invocation), "main.cu"}, {host_options(), "host_options"}});
  os::Finished finished = os::run_captured(command_for(invocation), true);
  Outcome outcome{finished.succeeded && os::stamp(output), std::move(finished.output)};
  for (const std::string& own : {folder.path() + "/headers/", folder.path() + "/main.cu"}) {
    const std::string shown = own.ends_with('/') ? "" : request_.invocation.source.name;
    for (std::size_t at = 0; (at = outcome.log.find(own, at)) != std::string::npos;
         at += shown.size())
      outcome.log.replace(at, own.size(), shown);
  }
  outcome.log.resize(outcome.log.find_last_not_of('\n') + 1);
  if (!outcome.ok) return outcome;
  outcome.code = os::read_file(output);
  if (opened.empty()) opened = prerequisites_in(os::read_file(output + ".d"));
  for (std::size_t i = 0; i < invocation.expressions.size() && !invocation.wants_code; ++i)
    outcome.symbols.push_back(symbol_in(outcome.code, i));
  return outcome;
} catch (const std::system_error& error) {
  throw CompileError(str_format("compiling {}: cannot run {}: {}", request_.invocation.source.name,
                                program, error.code().message()),
                     where_);
}

}  // namespace gantry::detail
