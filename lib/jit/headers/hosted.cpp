#include "jit/headers/hosted.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <system_error>

#include "detail/format.hpp"
#include "jit/headers/standard_headers.hpp"
#include "jit/unmarked.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

/// They are files because a header in memory would win over a user's own of the same name.
std::string folder_with_headers(Where where) try {
  static auto& mutex = *new std::mutex;
  static auto& folder = *new std::unique_ptr<os::TemporaryFolder>;
  static std::int64_t maker = 0;
  static const struct Remover {
    ~Remover() {
      if (const std::unique_lock lock{mutex, std::try_to_lock}) folder.reset();
    }
  } at_exit;

  const std::scoped_lock lock{mutex};
  if (folder && maker == os::process_id() && os::stamp(folder->path() + "/std"))
    return folder->path();
  auto fresh = std::make_unique<os::TemporaryFolder>();
  if (fresh->path().empty()) throw std::system_error(EACCES, std::generic_category());
  write_sources(fresh->path() + "/toolkit", toolkit_overrides());
  write_sources(fresh->path() + "/std", standard_headers());
  folder = std::move(fresh);
  maker = os::process_id();
  return folder->path();
} catch (const std::system_error& error) {
  throw CompileError(
      str_format("cannot write the standard headers to a temporary folder: {}; set TMPDIR",
                 error.code().message()),
      where);
}

struct StdUse {
  bool needs_cccl = false;
  bool uses_namespace = false;
};

void note_std_use(std::span<const std::string_view> words, StdUse& use) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] != "std") continue;
    const std::string_view before = i > 0 ? words[i - 1] : "";
    const std::string_view before_that = i > 1 ? words[i - 2] : "";
    if (before == "namespace" && before_that == "using") use.uses_namespace = true;
    const bool is_cudas = before == "::" && before_that == "cuda";
    if (!is_cudas && i + 2 < words.size() && words[i + 1] == "::" &&
        !is_declared_without_cccl(words[i + 2]))
      use.needs_cccl = true;
  }
}

bool has_toolkit_headers(const std::string& folder) {
  return os::stamp(folder + "/cudaTypedefs.h") || os::stamp(folder + "/cuda/std/cstdint");
}

}  // namespace

HostedMode hosted_mode_for(const HeaderSearch& headers, Where where) {
  HostedMode hosted_mode{folder_with_headers(where), headers.folders(), {}};
  std::vector<std::string>& folders = hosted_mode.folders;
  const auto toolkit = std::ranges::find_if(folders, has_toolkit_headers);
  // Older CCCLs include their own integer types by a relative path, which no search folder
  // overrides.
  const bool has_old_cccl =
      toolkit != folders.end() && os::stamp(*toolkit + "/cuda/std/detail/libcxx/include/cstdint");
  if (toolkit != folders.end()) folders.insert(toolkit, hosted_mode.folder + "/toolkit");
  const std::string standard = hosted_mode.folder + "/std";
  folders.push_back(standard);
  const auto pre_include = [&](std::string_view path) {
    hosted_mode.flags.push_back(str_format("--pre-include={}", path));
  };
  pre_include(str_format("{}/{}", standard, implicit_header));
  hosted_mode.flags.emplace_back(
      "--diag-suppress=47");  // some CCCLs define INFINITY or FLT_MAX again

  // The rest of what nvcc implies takes NVRTC longer than most kernels do, so it comes only if the
  // text could need it.
  StdUse use;
  for (const HeaderSearch::Text& one : headers.texts()) {
    note_std_use(one.scan.tokens, use);
    note_std_use(one.scan.macro_words, use);
  }
  // CCCL would bring in the 16-bit floats, which is slow, and takes the name `half` from the
  // source.
  if (!headers.reaches_device_libraries())
    hosted_mode.flags.emplace_back("-DCCCL_DISABLE_FP16_SUPPORT");
  if (use.uses_namespace) hosted_mode.flags.emplace_back("-D__GANTRY_USES_NAMESPACE_STD");
  if (has_old_cccl) pre_include(hosted_mode.folder + "/toolkit/cuda/std/cstdint");
  if (use.needs_cccl || use.uses_namespace) {
    for (const char* name : {"type_traits", "utility", "limits"})
      pre_include(str_format("{}/{}", standard, name));
  }
  const auto has_runtime = [](const std::string& folder) {
    return os::stamp(folder + "/cuda_runtime.h") && os::stamp(folder + "/crt/host_config.h");
  };
  if (std::ranges::any_of(folders, has_runtime)) pre_include("cuda_runtime.h");
  return hosted_mode;
}

bool adjust_for_errors(HostedMode& hosted_mode, std::string_view log, const HeaderSearch& headers) {
  const auto has = [&](std::string_view part) { return log.find(part) != std::string_view::npos; };
  const auto add_once = [&](const std::string& flag) {
    if (std::ranges::count(hosted_mode.flags, flag) != 0) return false;
    hosted_mode.flags.push_back(flag);
    return true;
  };
  if (has("open source file")) return false;
  const bool is_hosted = !hosted_mode.folder.empty();
  bool has_changed = false;
  // Under __CUDACC_RTC__, much code declares the 64-bit types itself, and as long long.
  if (is_hosted && has("invalid redeclaration of type name") &&
      (has("int64_t\"") || has("intptr_t\"")))
    has_changed = add_once("-D__GANTRY_64_BITS=long long");
  if (has_only_idle_host_code(log, headers) && add_once("-default-device")) {
    if (is_hosted)
      add_once(str_format("--pre-include={}/std/{}", hosted_mode.folder, no_host_header));
    has_changed = true;
  }
  return has_changed;
}

bool expects_hosting(const HeaderSearch& headers) {
  // An undefined macro in a condition is no error, so a compile without would not show the need.
  return headers.mentions("CUDART_VERSION") || headers.mentions("__BYTE_ORDER__");
}

}  // namespace gantry::detail
