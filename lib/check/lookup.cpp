#include "check/lookup.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

#include "abi/spelling.hpp"
#include "check/report.hpp"
#include "check/rules.hpp"
#include "check/symbols/names.hpp"
#include "detail/format.hpp"
#include "image/readers.hpp"

namespace gantry::detail {
namespace {

/// The same kernel in the PTX that is nearest to a cubin. `__CUDA_ARCH__` may have changed a type
/// between them, so the sizes must agree.
const KernelInfo* sibling_ptx(const ImageState& image, const Payload& cubin,
                              const KernelInfo& kernel, Where where) {
  const KernelInfo* sibling = nullptr;
  int nearest = 0;
  for (const Payload& payload :
       std::ranges::equal_range(image.payloads(), cubin.fatbin, {}, &Payload::fatbin)) {
    const auto i = static_cast<std::size_t>(&payload - image.payloads().data());
    const int distance = std::abs(payload.arch.number - cubin.arch.number);
    if (payload.format != Format::ptx || (sibling != nullptr && distance >= nearest)) continue;
    const KernelInfo* found = ImageIndex::kernel(image, i, kernel.name, where);
    if (found != nullptr && std::ranges::equal(found->parameters, kernel.parameters, {},
                                               &ParameterInfo::size, &ParameterInfo::size)) {
      sibling = found;
      nearest = distance;
    }
  }
  return sibling;
}

std::size_t exact_spellings(Signature host, const Evidence& candidate) {
  std::vector<std::string> theirs;
  if (const auto spelled = source_name(candidate.kernel->name).parameters) {
    for (const SpelledType& type : *spelled) theirs.push_back(type.spelling);
  } else if (candidate.source != nullptr) {
    for (const Type* type : *candidate.source) theirs.push_back(canonical(spelling(*type)));
  }
  std::size_t count = 0;
  for (std::size_t i = 0; i < std::min(host.size(), theirs.size()); ++i) {
    count += canonical(spelling(*host[i])) == theirs[i] ? 1 : 0;
  }
  return count;
}

/// A class name that differs is only a warning, but no ground for choosing one kernel of several.
bool has_name_warning(Signature host, Abi abi, const Evidence& candidate) {
  const SourceName source = source_name(candidate.kernel->name);
  const auto& spelled = source.parameters;
  for (std::size_t i = 0; spelled && i < std::min(host.size(), spelled->size()); ++i) {
    if (compare_with_name(*host[i], (*spelled)[i], source.name, abi).mismatch) return true;
  }
  return false;
}

std::vector<std::string> list_declarations(std::string heading,
                                           const std::vector<Evidence>& candidates) {
  constexpr std::size_t most = 12;
  std::vector<std::string> lines;
  lines.reserve(candidates.size());
  for (const Evidence& candidate : candidates) {
    const bool scattered =
        candidate.entry != candidates.front().entry || candidate.entry != candidates.back().entry;
    lines.push_back("  " + source_name(candidate.kernel->name).declaration() +
                    (scattered ? " in " + candidate.origin : ""));
  }
  std::ranges::sort(lines);
  if (lines.size() > most) {
    lines.resize(most);
    lines.push_back(str_format("  and {} more", candidates.size() - most));
  }
  lines.insert(lines.begin(), std::move(heading));
  return lines;
}

/// A name does not tell the parameters of an `extern "C"` kernel, so a signature that fits both it
/// and an overload of it may mean either.
Report with_ambiguity_warning(const Report& report, const Evidence& rival) {
  ReportState state = *Access::state(report);
  const SourceName other = source_name(rival.kernel->name);
  state.findings.push_back(
      {.severity = Severity::warning,
       .message = str_format(
           "the signature also fits {}{}; to choose, write the parameters after the name",
           other.parameters ? "" : "the extern \"C\" ", other.declaration())});
  return make_report(std::move(state));
}

std::string_view space_name(Space space) {
  switch (space) {
    case Space::constant: return "a __constant__ variable; use Module::constant";
    case Space::global: return "a __device__ variable; use Module::global";
    case Space::shared: return "a __shared__ variable, which the host cannot reach";
    case Space::reference: break;
  }
  return "a texture or surface reference, not a variable; use Module::bind_texture";
}

const Type& element_of(const Type& type) {
  return type.kind == Kind::array ? element_of(*type.element) : type;
}

/// Why `host` cannot stand for the variable; empty if it can.
std::string check_variable(const VariableInfo& variable, const Type& host,
                           const SourceNotes* source) {
  const bool any_length = host.kind == Kind::array && host.size == 0;
  if (any_length && variable.size % host.element->size != 0) {
    return str_format("is {} on the device, which is no whole number of {}",
                      counted(variable.size, "byte"), spelling(*host.element));
  }
  if (!any_length && variable.size != host.size) {
    return str_format("is {} on the host ({}) and {} on the device", counted(host.size, "byte"),
                      spelling(host), variable.size);
  }
  const Type* element = &element_of(host);
  if (const Type* declared = source != nullptr ? source->type_of(variable) : nullptr) {
    // To the host, an array of any rank is a flat run of its elements.
    const Type run{.kind = Kind::array, .size = variable.size, .element = element};
    const bool alike = element->size == element_of(*declared).size;
    const auto mismatch =
        (alike ? compare_with_source(*element, element_of(*declared), host_abi)
               : compare_with_source(host.kind == Kind::array ? run : host, *declared, host_abi))
            .mismatch;
    return mismatch && mismatch->severity == Severity::error ? mismatch->reason : "";
  }
  // Compilers declare most arrays as bytes, and those with addresses in them as integers.
  const bool is_bytes = variable.type == ".u8" || variable.type == ".s8";
  const auto mismatch = check_kind(*element, variable.kind, variable.type);
  return mismatch && !is_bytes ? mismatch->reason : "";
}

std::string place_of(const ImageState& image, Entries entries) {
  return entries.size() == 1 ? image.place(entries.front()) : image.name();
}

}  // namespace

std::vector<Evidence> find_builds(const ImageState& image, Entries entries, std::string_view name,
                                  Where where) {
  std::vector<Evidence> found;
  for (const auto [entry, index] :
       ImageIndex::symbols(image, entries, Symbols::SymbolKind::kernels, where).find(name)) {
    const ImageEntry& contents = image.entry(entry, where);
    const KernelInfo& kernel = contents.kernels[index];
    const SourceNotes* notes = image.source(entry, where);
    found.push_back({.origin = image.place(entry, kernel.line),
                     .kernel = &kernel,
                     .ptx = contents.format == Format::ptx
                                ? &kernel
                                : sibling_ptx(image, image.payloads()[entry], kernel, where),
                     .source = notes != nullptr ? notes->parameters_of(kernel) : nullptr,
                     .names = notes != nullptr ? notes->parameter_names(kernel)
                                               : std::vector<std::string_view>{},
                     .address_size = contents.address_size,
                     .limit = parameter_limit_of(contents),
                     .entry = entry});
  }
  return found;
}

std::vector<Evidence> distinct_kernels(const ImageState& image, std::vector<Evidence> builds) {
  const auto payload = [&](const Evidence& build) { return image.payloads()[build.entry]; };
  std::ranges::sort(builds, std::greater{}, [&](const Evidence& build) {
    return std::tuple{rank_of(payload(build)), ~build.entry, build.kernel};
  });
  std::map<std::string_view, Payload> best;
  std::erase_if(builds, [&](const Evidence& build) {
    const auto [first, is_new] = best.try_emplace(build.kernel->name, payload(build));
    if (is_new) return false;
    // Many files may instantiate one template. Any other kernel that two files have is two kernels.
    return rank_of(first->second) != rank_of(payload(build)) ||
           first->second.fatbin == payload(build).fatbin ||
           source_name(build.kernel->name).name.ends_with('>');
  });
  return builds;
}

Report kernel_not_found(const ImageState& image, Entries entries, std::string_view name,
                        Where where) {
  return refusal(
      str_format("{}: no such kernel in {}", name, place_of(image, entries)),
      ImageIndex::symbols(image, entries, Symbols::SymbolKind::kernels, where).suggest(name));
}

Report kernel_ambiguous(const std::vector<Evidence>& candidates, std::string_view name) {
  return refusal(str_format("{}: the name fits {} kernels", name, candidates.size()),
                 list_declarations("ask for one of:", candidates));
}

Choice choose_kernel(const std::vector<Evidence>& candidates, std::string_view name, Signature host,
                     Abi abi) {
  if (candidates.size() == 1) {
    const Report report = compare(host, abi, candidates.front());
    return {report, report.ok() ? &candidates.front() : nullptr};
  }
  const auto is_in_file = [&](const Evidence* candidate) {
    return candidate->kernel->name == name;
  };
  using Rank = std::tuple<bool, bool, bool, std::size_t, std::ptrdiff_t, bool>;
  std::optional<Choice> best;
  Rank best_rank;
  std::vector<Evidence> tied;
  std::vector<const Evidence*> fitting;
  for (const Evidence& candidate : candidates) {
    const Report report = compare(host, abi, candidate);
    const std::size_t exact = exact_spellings(host, candidate);
    const Rank rank{report.ok(), exact == host.size(),           report.clean(),
                    exact,       -std::ssize(report.findings()), is_in_file(&candidate)};
    if (!best || rank > best_rank) {
      best = Choice{report, &candidate};
      best_rank = rank;
      tied.clear();
    }
    if (rank == best_rank) tied.push_back(candidate);
    if (report.ok()) fitting.push_back(&candidate);
  }
  Choice choice = best.value();  // NOLINT(bugprone-unchecked-optional-access)
  if (choice.report.ok()) {
    if (tied.size() > 1) return {kernel_ambiguous(tied, name), nullptr};
    if (has_name_warning(host, abi, *choice.evidence))
      return {kernel_ambiguous(candidates, name), nullptr};
    const auto rival = std::ranges::find_if(fitting, [&](const Evidence* other) {
      return is_in_file(other) != is_in_file(choice.evidence);
    });
    if (rival == fitting.end() || exact_spellings(host, *choice.evidence) == host.size())
      return choice;
    return {with_ambiguity_warning(choice.report, **rival), choice.evidence};
  }

  ReportState state = *Access::state(choice.report);
  const auto lines = list_declarations("this is the nearest; none of these matches:", candidates);
  state.notes.insert(state.notes.end(), lines.begin(), lines.end());
  return {make_report(std::move(state)), nullptr};
}

FoundVariable find_variable(const ImageState& image, Entries entries, std::string_view name,
                            Space space, const Type& host, Where where) {
  const Symbols& symbols =
      ImageIndex::symbols(image, entries, Symbols::SymbolKind::variables, where);
  const auto found = symbols.find(name);
  if (found.size() != 1) {
    const char* fault = found.empty() ? "no such variable" : "the name fits several variables";
    throw SignatureError(refusal(str_format("{}: {} in {}", name, fault, place_of(image, entries)),
                                 symbols.suggest(name)),
                         where);
  }
  const auto [entry, index] = found.front();
  const VariableInfo& variable = image.entry(entry, where).variables[index];
  std::string reason;
  if (variable.space != space) {
    reason = str_format("is {}", space_name(variable.space));
  } else if (space != Space::reference) {
    reason = check_variable(variable, host, image.source(entry, where));
  }
  if (reason.empty()) return {entry, &variable};
  throw SignatureError(
      refusal(str_format("{} in {} {}", name, image.place(entry, variable.line), reason)), where);
}

}  // namespace gantry::detail
