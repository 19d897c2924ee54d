#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The program's commands, and their options as the command line gives them. Input that cannot be
// used throws.
namespace gantry::program {

/// `run` may return any other number too: that of its program.
enum class Status : std::uint8_t { fine, finding, unusable };

/// For wherever a file may be CUDA source.
struct SourceOptions {
  std::vector<std::string> include_paths;
  std::vector<std::string> defines;
  std::vector<std::string> instantiations;
  std::vector<std::string> flags;
  std::string compiler = "nvrtc";
  bool no_cache = false;
  bool relocatable = false;
  bool lto = false;
};

struct InspectOptions {
  std::string file;
  std::string arch;
  std::string kernel;
  bool json = false;
  SourceOptions source;
};
Status inspect(const InspectOptions& options);

struct CheckOptions {
  std::string file;
  std::vector<std::string> arguments;  ///< further files, and signatures
  std::vector<std::string> signature_files;
  std::string abi;
  std::string arch;
  bool strict = false;
  bool json = false;
  SourceOptions source;
};
Status check(const CheckOptions& options);

struct DiffOptions {
  std::string old_file;
  std::string new_file;
  std::string arch;
  bool strict = false;
  SourceOptions source;
};
Status diff(const DiffOptions& options);

struct BindOptions {
  std::string file;
  std::string output = "-";
  std::string embed;
  std::string depfile;
  std::string scope;
  std::vector<std::string> archs;
  std::string kernel;
  std::vector<std::string> only;
  std::vector<std::string> includes;
  SourceOptions source;
};
Status bind(const BindOptions& options);

struct CompileFileOptions {
  std::string file;
  std::string output;
  std::string depfile;
  std::vector<std::string> archs;
  bool ptx = false;
  SourceOptions source;
};
Status compile_file(const CompileFileOptions& options);

struct LinkFilesOptions {
  std::vector<std::string> files;
  std::string output;
  std::string arch;
  std::vector<std::string> flags;
  bool no_cache = false;
};
Status link_files(const LinkFilesOptions& options);

struct RunOptions {
  std::vector<std::string> command;
};
Status run(const RunOptions& options);

struct PortOptions {
  std::string file;
  std::vector<std::string> kernels;
  std::string compiler;
  std::string build_folder;
  std::vector<std::string> flags;
  bool typed = false;
  bool write = false;
  bool json = false;
};
Status port(const PortOptions& options);

Status describe_cache();
Status clear_cache();
Status export_cache(const std::string& folder);
Status doctor();

}  // namespace gantry::program
