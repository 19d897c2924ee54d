#pragma once

#include <string>
#include <vector>

#include "jit/cache/digest.hpp"
#include "jit/compilers/invocation.hpp"

namespace gantry::detail {

/// The GPU that code is for when no architecture is stated. It is all 0 otherwise.
struct TargetDevice {
  Arch arch = {};
  int driver = 0;  ///< its version
};

/// The current context's GPU, or GPU 0. `purpose` is for the error if there is none.
TargetDevice current_target(std::string_view purpose, Where where);

/// Every request has this header of Gantry's in memory.
inline constexpr std::string_view device_ptr_name = "gantry/abi/device_ptr.hpp";

/// A compile for one architecture, checked and in one form.
struct Request {
  /// Its flags are those of the user that name no folder, and its expressions the user's.
  Invocation invocation;
  Compiler compiler = Compiler::nvrtc;
  Arch arch = {};
  /// Unless it is 0, any code that this driver runs on a GPU of `arch` will do.
  int driver = 0;
  bool is_relocatable = false;
  bool is_lto = false;
  std::vector<std::string> defines = {};
  std::vector<std::string> include_paths = {};  ///< the user's, in order
  std::vector<std::string> pre_includes = {};

  /// Whether a flag starts with one of these.
  [[nodiscard]] bool has_flag(std::initializer_list<std::string_view> names) const;

  /// The source's folder, then the include paths.
  [[nodiscard]] std::vector<std::string> anchors() const;

  /// All that decides what headers mean, less the compiler's build and any path.
  [[nodiscard]] std::string portable_setting() const;

  /// The paths that were left out of that.
  [[nodiscard]] std::string paths() const;

  /// The portable setting, the source and its instantiations.
  [[nodiscard]] Digest portable_key() const;
};

/// Throws `ArgumentError` or `CompileError`. `device` is used if `output` has no architecture.
Request make_request(const Source& source, const CompileOptions& options, Output output,
                     TargetDevice device, Where where);

}  // namespace gantry::detail
