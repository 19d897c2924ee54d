#include <algorithm>
#include <deque>

#include <gantry/check/verify.hpp>

#include "abi/spelling.hpp"
#include "check/names.hpp"
#include "check/report.hpp"
#include "commands.hpp"
#include "files.hpp"
#include "image/image_state.hpp"
#include "image/text.hpp"
#include "signature_text.hpp"
#include "terminal.hpp"
#include "tokens.hpp"

namespace gantry::program {
namespace {

using detail::text;

/// An argument or a file, and the signatures in it.
struct Sheet {
  std::string name;
  std::string contents;
  bool is_file;
  std::vector<WrittenSignature> signatures = {};
};

std::optional<Abi> abi_option(const std::string& name) {
  for (const Abi abi : {Abi::lp64, Abi::llp64, Abi::ilp32, Abi::ilp32_sysv}) {
    if (detail::spelling(abi) == name) return abi;
  }
  if (name.empty()) return std::nullopt;
  throw Error(text("'{}' is no ABI; write lp64, llp64, ilp32 or ilp32_sysv", name));
}

/// Where the kernel or one of its parameters is declared; empty unless the input is text.
std::string place_in_input(const Input& input, const std::string& path, std::string_view symbol,
                           std::optional<std::size_t> parameter) {
  if (symbol.empty()) return "";
  if (!input.source.empty()) {
    const std::string name{detail::unqualified(detail::source_name(symbol).name)};
    const std::size_t found = input.source.find(" " + name + "(");
    return found == std::string::npos ? "" : place_in(name_of(path), input.source, found + 1);
  }
  if (detail::Access::state(input.image)->is_container() ||
      input.image.entry().format != Format::ptx)
    return "";
  const auto& kernels = input.image.entry().kernels;
  const KernelInfo& kernel = *std::ranges::find(kernels, symbol, &KernelInfo::name);
  std::string_view name = kernel.name;
  std::size_t slot = 0;
  for (const ParameterInfo& declared : kernel.parameters) {
    if (declared.kind != DeclaredKind::reference && slot++ == parameter) name = declared.name;
  }
  return place_in(name_of(path), input.image.bytes(),
                  static_cast<std::size_t>(name.data() - input.image.bytes().data()));
}

/// A finding is placed where a person can mend it: in a file of signatures, or else at the kernel.
std::string diagnostics(const Report& report, const WrittenSignature& signature, const Sheet& sheet,
                        const Input& input, const CheckOptions& options) {
  const detail::ReportState& state = *detail::Access::state(report);
  std::string lines;
  for (const Finding& finding : report.findings()) {
    std::string place =
        sheet.is_file ? "" : place_in_input(input, options.file, state.symbol, finding.parameter);
    if (place.empty()) {
      place = place_in(
          sheet.name, sheet.contents,
          finding.parameter ? signature.parameter_offsets[*finding.parameter] : signature.offset);
    }
    const bool is_error = finding.severity == Severity::error || options.strict;
    lines +=
        text("{}: {} {}{}\n", styled(Style::bold, place),
             is_error ? styled(Style::red, "error:") : styled(Style::yellow, "warning:"),
             finding.message == state.headline ? "" : detail::printable(signature.kernel) + ": ",
             finding.message);
  }
  if (report.clean()) {
    lines += state.headline + "\n";
  } else if (report.findings().front().message != state.headline) {
    lines += text("  {}{}\n", state.headline, table(state));
  }
  for (const std::string& note : state.notes) lines += text("  {}\n", note);
  return lines;
}

}  // namespace

Status check(const CheckOptions& options) {
  const Target target{abi_option(options.abi), arch_option(options.arch)};
  if (options.signatures.empty() && options.signature_files.empty()) {
    throw Error(
        "there is nothing to check; give a signature such as 'k(float*, int)', or --signatures "
        "FILE");
  }
  if (std::ranges::count(options.signature_files, "-") + (options.file == "-" ? 1 : 0) > 1)
    throw Error("standard input can be read only once");

  std::deque<Sheet> sheets;
  for (const std::string& signature : options.signatures) {
    sheets.push_back(
        {text("<argument {}>", sheets.size() + 1), detail::normalise_text(signature), false});
  }
  for (const std::string& path : options.signature_files)
    sheets.push_back({name_of(path), detail::normalise_text(read_bytes(path)), true});
  detail::TypeStore store;
  for (Sheet& sheet : sheets) {
    sheet.signatures = parse_signatures(sheet.name, sheet.contents, store);
    if (sheet.signatures.empty()) throw Error(text("{}: it has no signature in it", sheet.name));
  }

  const Input input = read_or_compile(
      options.file, options.source,
      options.arch.empty() ? std::vector<std::string>{} : std::vector{options.arch});
  Status status = Status::fine;
  for (const Sheet& sheet : sheets) {
    for (const WrittenSignature& signature : sheet.signatures) {
      const Report report =
          detail::verify(signature.parameters, input.image, signature.kernel, target, {});
      print(diagnostics(report, signature, sheet, input, options));
      if (!(options.strict ? report.clean() : report.ok())) status = Status::finding;
    }
  }
  return status;
}

}  // namespace gantry::program
