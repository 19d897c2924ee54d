#include <numeric>

#include <gantry/check/verify.hpp>

#include "abi/layout.hpp"
#include "abi/packed.hpp"
#include "check/lookup.hpp"
#include "check/report.hpp"
#include "detail/format.hpp"
#include "image/readers.hpp"

namespace gantry::detail {
namespace {

struct Verdict {
  Report report;
  Abi abi = host_abi;
  Placement placement = {};
  std::string_view symbol = {};  ///< of the kernel that was chosen
};

int severity_rank(const Report& report) { return report.ok() ? int{!report.clean()} : 2; }

/// The ABIs that code of this address size may have been built for, likeliest first.
std::vector<Abi> plausible_abis(std::optional<int> address_size) {
  const bool host_is_wide = pointer_size(host_abi) == 8;
  std::vector<Abi> abis;
  if (address_size != 32) abis.push_back(host_is_wide ? host_abi : Abi::lp64);
  if (address_size != 64) {
    const Abi first = host_is_wide ? Abi::ilp32 : host_abi;
    abis.insert(abis.end(), {first, first == Abi::ilp32 ? Abi::ilp32_sysv : Abi::ilp32});
  }
  return abis;
}

Verdict verify_candidates(Signature host, const std::vector<Evidence>& candidates,
                          std::string_view name, const Target& target, Abi abi) {
  const auto [report, evidence] = choose_kernel(candidates, name, host, abi);
  if (evidence == nullptr) return {report};
  // PTX runs on later GPUs than its .target, so only a stated architecture settles its offsets.
  return {report, abi, placement_of(*evidence->kernel, target.arch.number), evidence->kernel->name};
}

Verdict verify_candidates(Signature host, const std::vector<Evidence>& candidates,
                          std::string_view name, const Target& target) {
  const std::vector<Abi> abis =
      target.abi ? std::vector{*target.abi} : plausible_abis(candidates.front().address_size);
  Verdict mildest = verify_candidates(host, candidates, name, target, abis.front());
  for (std::size_t i = 1; i < abis.size() && !mildest.report.clean(); ++i) {
    Verdict next = verify_candidates(host, candidates, name, target, abis[i]);
    if (severity_rank(next.report) < severity_rank(mildest.report)) mildest = std::move(next);
  }
  return mildest;
}

Verdict verify_in_image(Signature host, const ImageState& image, std::string_view name,
                        const Target& target, Where where) {
  const bool one_device = target.arch.number != 0;
  std::vector<std::size_t> entries(image.payloads().size());
  std::iota(entries.begin(), entries.end(), 0);
  if (one_device) entries = image.best_entries_for(target.arch);
  std::erase_if(entries,
                [&](std::size_t i) { return image.payloads()[i].format == Format::other; });
  if (entries.empty()) {
    return {refusal(str_format("{}: {} has no PTX or cubin{}; it holds {}", name, image.name(),
                               one_device ? " for " + target.arch.name() : "", image.summary()))};
  }

  const std::vector<Evidence> builds = find_builds(image, entries, name, where);
  if (builds.empty()) return {kernel_not_found(image, entries, name, where)};
  Verdict gravest = verify_candidates(host, distinct_kernels(image, builds), name, target);
  for (const Evidence& build : builds) {
    if (one_device || builds.size() == 1 || !gravest.report.ok()) break;
    if (build.kernel->name != gravest.symbol) continue;
    Verdict next = verify_candidates(host, {build}, name, target);
    const bool exact = next.placement.exact && gravest.placement.exact &&
                       gravest.placement.offsets == next.placement.offsets;
    if (severity_rank(next.report) > severity_rank(gravest.report)) gravest = std::move(next);
    gravest.placement.exact = exact;
  }
  return gravest;
}

}  // namespace

Report verify(Signature signature, const Image& image, std::string_view kernel,
              const Target& target, Where where) {
  return verify_in_image(signature, Access::state(image).require("image", where), kernel, target,
                         where)
      .report;
}

PackedArguments pack(Signature signature, const Image& image, std::string_view kernel,
                     const Target& target, const void* const* values, Where where) {
  const Verdict verdict = verify_in_image(signature, Access::state(image).require("image", where),
                                          kernel, target, where);
  if (!verdict.report.ok()) throw SignatureError(verdict.report, where);
  return pack_at(&verdict.placement, verdict.abi, signature, values, kernel, where);
}

}  // namespace gantry::detail
