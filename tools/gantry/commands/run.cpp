#include <set>
#include <system_error>

#include "commands/commands.hpp"
#include "files.hpp"
#include "os/files.hpp"
#include "os/os.hpp"
#include "os/process.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

namespace os = detail::os;
using detail::str_format;

/// The source line where the binary has debug information, and otherwise the address.
std::string calling_site(const std::string& binary, const std::string& address) {
  const std::string answer =
      os::output_of({"addr2line", "-Cfe", binary, address}).value_or("??\n??:0\n");
  const std::string function = answer.substr(0, answer.find('\n'));
  std::string line = answer.substr(std::min(function.size() + 1, answer.size()));
  line = line.substr(0, std::min(line.find(" (discriminator"), line.find('\n')));
  if (!line.ends_with('?') && !line.ends_with(":0") && !line.empty()) return line;
  return str_format("{}+{}{}", binary, address, function == "??" ? "" : " in " + function);
}

/// Prints what the program, and any that it starts, have appended to the file.
class Findings {
 public:
  explicit Findings(std::string path) : path_(std::move(path)) { write_bytes(path_, ""); }

  void print_new() {
    if (os::stamp(path_).value_or(os::FileStamp{}).size <= used_) return;
    const std::string all = read_bytes(path_);
    std::vector<std::string> fields;
    for (std::size_t at = used_, end = 0; (end = all.find('\0', at)) != std::string::npos;
         at = end + 1) {
      fields.push_back(all.substr(at, end - at));
      if (fields.size() < 3) continue;
      has_error = has_error || fields[2].starts_with("error");
      if (seen_.insert(fields[2]).second)
        print_note(str_format("{}: {}", calling_site(fields[0], fields[1]), fields[2]));
      fields.clear();
      used_ = end + 1;
    }
  }

  bool has_error = false;

 private:
  std::set<std::string> seen_;
  std::string path_;
  std::size_t used_ = 0;
};

std::string prepended(const char* variable, const std::string& item) {
  const std::string rest = os::environment(variable);
  return str_format("{}={}{}{}", variable, item, rest.empty() ? "" : ":", rest);
}

}  // namespace

Status run(const RunOptions& options) {
  const os::TemporaryFolder folder;
  // By a link, since the loader would split a path at any space in it.
  const std::string watcher = folder.path() + "/libgantry_run.so";
  if (folder.path().empty() || !os::make_link(companion_library("libgantry_run.so"), watcher))
    throw Error("cannot make a temporary folder; see TMPDIR");
  Findings findings{folder.path() + "/findings"};
  std::vector<std::string> variables{prepended("LD_PRELOAD", watcher),
                                     prepended("ASAN_OPTIONS", "verify_asan_link_order=0"),
                                     str_format("GANTRY_RUN_FINDINGS={}/findings", folder.path())};

  if (const std::string driver = os::environment("GANTRY_DRIVER"); !driver.empty()) {
    const std::string path =
        driver == "dry-run" ? companion_library(os::dry_run_library_name()) : os::real_path(driver);
    if (path.empty())
      throw Error(str_format("GANTRY_DRIVER is {}, and there is no such file", driver));
    for (const char* name : {"/libcuda.so.1", "/libcuda.so"})
      os::make_link(path, folder.path() + name);
    variables.push_back(prepended("LD_LIBRARY_PATH", folder.path()));
    if (driver == "dry-run") print_note("gantry: on the dry-run driver, which runs no kernel");
  }

  int status = 0;
  try {
    status = os::run_program(options.command, variables, [&] { findings.print_new(); });
  } catch (const std::system_error& error) {
    throw Error(
        str_format("{}: cannot run it: {}", options.command.front(), error.code().message()));
  }
  findings.print_new();
  return findings.has_error ? Status::finding : static_cast<Status>(status);
}

}  // namespace gantry::program
