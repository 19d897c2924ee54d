#include "jit/advice.hpp"

#include <algorithm>

#include <gantry/image/contents.hpp>

#include "detail/format.hpp"
#include "jit/standard_headers.hpp"

namespace gantry::detail {
namespace {

constexpr std::string_view tile_advice =
    "tile kernels (__tile_global__) are not supported; build and launch them with nvcc";

bool has_text(std::string_view log, std::string_view part) {
  return log.find(part) != std::string_view::npos;
}

bool has_host_code(const HeaderSearch& headers) {
  const auto includes_host_header = [](const HeaderSearch::Text& one) {
    return one.is_users && std::ranges::any_of(one.scan.includes, is_host_header, &Include::name);
  };
  const std::vector<std::string_view>& tokens = headers.texts().front().scan.tokens;
  return std::ranges::any_of(headers.texts(), includes_host_header) ||
         std::ranges::count(tokens, "main") != 0 ||
         has_text(headers.texts().front().contents, "<<<");
}

std::vector<std::string> advice_for(const Request& request, const HeaderSearch& headers,
                                    std::string_view log) {
  if (headers.mentions("__tile_global__")) return {std::string(tile_advice)};
  if (const auto specific = specific_arch_for(log, request.arch)) {
    return {
        text("it has an instruction that {0} lacks; if that is one of {1}'s, compile for {1}, as "
             "with --arch {1} or .arch = {{{2}, 'a'}}",
             request.arch.name(), specific->name(), specific->number)};
  }
  std::vector<std::string> advice;
  if (has_text(log, "separate compilation mode") || has_text(log, "Unresolved extern")) {
    advice.emplace_back(
        "it needs other units or the device runtime; compile it with --relocatable or .relocatable "
        "= "
        "true, and link it");
  }
  if (request.compiler == Compiler::nvcc) return advice;
  const bool has_unmarked = has_text(log, "is considered a host");
  const bool has_marked = has_text(log, "explicitly marked as a __host__");
  if (has_unmarked) {
    advice.emplace_back(
        "NVRTC takes a function or a variable with no __device__ for the host's; mark it, or pass "
        "the flag -default-device to have them all be the device's");
  }
  if (has_unmarked || has_marked || (advice.empty() && has_host_code(headers))) {
    advice.emplace_back(
        "NVRTC takes no host code; for a file that has some, use --compiler nvcc, or .compiler = "
        "gantry::Compiler::nvcc");
  }
  return advice;
}

}  // namespace

std::optional<Arch> specific_arch_for(std::string_view log, Arch arch) {
  constexpr int first_with_variants = 90;
  const bool is_unsupported = has_text(log, "not supported on .target") ||
                              has_text(log, "cannot be compiled for architecture");
  if (!is_unsupported || arch.suffix == 'a') return std::nullopt;
  return Arch{std::max(arch.number, first_with_variants), 'a'};
}

void refuse_source(const Request& request, const HeaderSearch& headers, const std::string& log,
                   Where where) {
  std::string message = request.invocation.source.name + " does not compile:\n";
  for (const std::string& line : advice_for(request, headers, log))
    message += text("hint: {}\n", line);
  throw CompileError(message + log, where, log.size());
}

void refuse_tile_kernels(const Request& request, const HeaderSearch& headers, std::string_view code,
                         Where where) {
  if (!headers.mentions("__tile_global__")) return;
  // NVRTC leaves them out in silence. What nvcc makes of them is not launched as other kernels are.
  const Image image = Image::from_memory(code, "the compiler's output", where);
  const std::vector<std::string_view>& tokens = headers.texts().front().scan.tokens;
  if (image.entry(image.entry_count() - 1, where).kernels.empty() ||
      std::ranges::count(tokens, "__global__") == 0)
    throw CompileError(text("{}: {}", request.invocation.source.name, tile_advice), where);
}

}  // namespace gantry::detail
