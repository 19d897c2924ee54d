#pragma once

#include <string>
#include <vector>

#include <gantry/jit/compile.hpp>

#include "commands.hpp"

// What the commands read and write. A path of "-" is standard input or output.
namespace gantry::program {

/// What messages call a path.
std::string name_of(const std::string& path);

std::string read_bytes(const std::string& path);
Image read_image(const std::string& path);

/// The path of a library that is built and installed with the program. Throws if it is not there.
std::string companion(const std::string& name);

/// No architecture for empty text.
Arch arch_option(const std::string& name);

struct Input {
  Image image;
  std::vector<std::string> files;  ///< all that it was made from
  std::string source = {};         ///< if it was compiled
};

/// Prints the compiler's warnings. With no architecture, it takes that of GPU 0.
Input compile_source(const std::string& path, const SourceOptions& options, Arch arch,
                     Format format);

/// A .cu file is compiled: for `arch` if that is stated, and otherwise to PTX for any current GPU.
Input read_or_compile(const std::string& path, const SourceOptions& options,
                      const std::string& arch);

/// Refuses outputs that are inputs too, or each other. Empty paths are passed over.
void refuse_overwriting(const std::vector<std::string>& inputs,
                        const std::vector<std::string>& outputs);

/// All or nothing.
void write_bytes(const std::string& path, std::string_view bytes);

/// The rule that make and ninja read. Nothing is written for an empty path.
void write_depfile(const std::string& path, const std::string& target,
                   const std::vector<std::string>& inputs);

}  // namespace gantry::program
