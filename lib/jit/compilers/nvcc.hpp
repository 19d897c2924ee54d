#pragma once

#include "jit/request.hpp"
#include "os/files.hpp"

namespace gantry::detail {

/// The program's real path. Throws `CompileError` if there is none.
std::string find_nvcc(Where where);

/// Runs nvcc for one request, as often as its evidence takes.
class Nvcc {
 public:
  Nvcc(const Request& request, Where where);

  /// The invocation's flags are the user's.
  Outcome invoke(const Invocation& invocation);

  /// Whether the source's file has been edited since it was read.
  [[nodiscard]] bool may_have_read_other_source() const;
  /// Whether the user's flags name a file of further flags, which nvcc lists as no dependency.
  [[nodiscard]] bool may_read_options_file() const;

  /// The files that the first run which made code has read.
  std::vector<std::string> opened;
  Arch arch;
  std::string program;
  os::TemporaryFolder folder;

 private:
  [[nodiscard]] std::string host_options() const;
  [[nodiscard]] std::string main_text(const Invocation& invocation) const;
  [[nodiscard]] std::vector<std::string> command_for(const Invocation& invocation) const;

  const Request& request_;
  Where where_;
  bool is_file_;  ///< the source is as its file has it, so nvcc can read that
};

}  // namespace gantry::detail
