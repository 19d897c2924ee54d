// From the calls that reach a launch to its list of parameters, held to the kernel's if that is
// known.

#include "abi/layout.hpp"

#include <algorithm>
#include <utility>

#include "check/lookup.hpp"
#include "check/names.hpp"
#include "detail/format.hpp"
#include "plan.hpp"
#include "scan.hpp"

namespace gantry::port {
namespace {

using detail::text;
using legacy::Ledger;
using legacy::Wanted;

/// The layout that a mangled name spells out, if it has only pointers and built-in types.
std::optional<Wanted> kernel_from_name(const std::string& symbol) {
  const auto parameters = detail::source_name(symbol).parameters;
  if (!parameters) return std::nullopt;
  KernelInfo kernel{.name = symbol};
  for (const detail::SpelledType& type : *parameters) {
    if (type.pointers.empty() && (type.kind == detail::Kind::opaque || !type.is_known))
      return std::nullopt;
    const std::size_t size = !type.pointers.empty() || type.size == 0 ? 8 : type.size;
    kernel.parameters.push_back({.size = size, .align = size});
  }
  return Wanted{kernel, nullptr, 0};
}

std::optional<Wanted> find_kernel(const std::set<std::string>& names, const Goal& goal) {
  std::string symbol = names.size() == 1 ? *names.begin() : "";
  if (!goal.kernels) return kernel_from_name(symbol);
  const detail::ImageState& image = *detail::Access::state(*goal.kernels);
  std::vector<std::size_t> entries = program::select_entries(image, {}, false);
  std::erase_if(entries,
                [&](std::size_t i) { return image.payloads()[i].format == Format::other; });
  if (names.size() <= 1 && symbol.empty() && !entries.empty() &&
      image.payloads().back().fatbin == 0 && image.entry(entries[0], {}).kernels.size() == 1) {
    symbol = image.entry(entries[0], {}).kernels[0].name;
  }
  if (symbol.empty()) return std::nullopt;
  for (const detail::Evidence& build : find_builds(image, entries, symbol, {})) {
    if (build.kernel->name == symbol) return Wanted{*build.kernel, build.ptx, 0};
  }
  throw Refusal{text("{} has no kernel {}", image.name(), symbol)};
}

/// By the rules that check it at run time.
void hold_to_kernel(const PlannedLaunch& launch, const Wanted& kernel) {
  Ledger ledger;
  ledger.learn(kernel);
  ledger.block.emplace();
  ledger.set_size(static_cast<std::size_t>(launch.size));
  for (const Member* member : launch.members) {
    const bool is_float = member->type.kind == ValueType::Kind::floating && member->type.size == 4;
    ledger.set(static_cast<int>(member->offset), std::vector<char>(member->type.size).data(),
               member->type.size, is_float ? Ledger::Setter::floating : Ledger::Setter::bytes);
  }
  if (!ledger.findings().errors.empty())
    throw Refusal{
        text("it does not match the kernel {}: {}", kernel.name, ledger.findings().errors.front())};
}

/// Whether the members lie as those of a struct would, with this size.
std::string object_to_gaps(const PlannedLaunch& launch) {
  std::size_t end = 0;
  std::size_t align = 1;
  for (const Member* member : launch.members) {
    const auto offset = static_cast<std::size_t>(member->offset);
    if (offset > detail::align_up(end, member->type.align))
      return text("bytes {} to {} are not set on every path to it", end, offset - 1);
    if (offset % member->type.align != 0)
      return text("a {} is set at offset {}, which is no multiple of {}", member->type.spelling,
                  offset, member->type.align);
    end = offset + member->type.size;
    align = std::max(align, member->type.align);
  }
  // A blob's tail padding must be left out of the size. It is launched packed, with that same size.
  const Member* last = launch.members.empty() ? nullptr : launch.members.back();
  const std::size_t tail =
      last != nullptr && last->may_be_part && last->type.size > last->type.align
          ? last->type.align - 1
          : 0;
  if (std::cmp_less(launch.size, end - tail))
    return text("its size is {}, but its values take {} bytes", launch.size, end);
  if (std::cmp_greater(launch.size, detail::align_up(end, align)))
    return text("bytes {} to {} are not set on every path to it", end, launch.size - 1);
  return "";
}

/// What looks like padding may be a parameter that only some paths set.
void require_true_padding(const PlannedLaunch& launch, const Plan& plan, const Source& source) {
  for (const Call* call : plan.calls) {
    if (!call->sets_parameter()) continue;
    const std::int64_t offset = call->offset.value();
    const auto holds_it = [&](const Member* member) {
      return member->offset <= offset && std::cmp_less(offset - member->offset, member->type.size);
    };
    if (offset < launch.size && std::ranges::none_of(launch.members, holds_it))
      throw Refusal{text("the {} on line {} may set bytes at offset {} on some paths to it only",
                         call->name->text, source.line_of(call->range.begin), offset)};
  }
}

void gather(PlannedLaunch& launch, const Plan& plan, const Settings& settings,
            const Source& source) {
  if (settings.contains(size_slot)) launch.size = (*settings.at(size_slot).begin())->size.value();
  for (const auto& [offset, calls] : settings) {
    const Call& first = **calls.begin();
    for (const Call* call : calls) {
      const bool agrees = offset == size_slot
                              ? call->size.is_known() && call->size.value() == launch.size
                              : offset < 0 || plan.assignments.at(call).member ==
                                                  plan.assignments.at(&first).member;
      if (!agrees)
        throw Refusal{text("the {} on line {} gives it no one known size and type",
                           call->name->text, source.line_of(call->range.begin))};
    }
    if (offset < 0) continue;
    const Member* member = plan.assignments.at(&first).member;
    if (!launch.members.empty() && launch.members.back() == member) continue;  // a high half
    const bool overlaps = !launch.members.empty() &&
                          launch.members.back()->offset +
                                  static_cast<std::int64_t>(launch.members.back()->type.size) >
                              offset;
    const bool is_pair = std::cmp_not_equal(member->type.size, first.size.value());
    if (overlaps || member->offset != offset ||
        (is_pair && (!settings.contains(offset + 4) ||
                     plan.assignments.at(*settings.at(offset + 4).begin()).member != member))) {
      throw Refusal{text("the values at offset {} overlap", offset)};
    }
    launch.members.push_back(member);
  }
}

}  // namespace

PlannedLaunch lay_out(const Plan& plan, const Call& call, const Settings& settings,
                      const std::set<std::string>& names, const Goal& goal, const Source& source) {
  const bool has_any_parameter = std::ranges::any_of(plan.calls, &Call::sets_parameter);
  PlannedLaunch launch{.call = &call, .kernel = find_kernel(names, goal)};
  const bool takes_nothing = launch.kernel && launch.kernel->size == 0 && !has_any_parameter;
  if (!settings.contains(block_slot))
    throw Refusal{"its block shape is not set on every path to it in this function", true};
  if (!settings.contains(size_slot) && !takes_nothing)
    throw Refusal{"cuParamSetSize is not called on every path to it in this function", true};
  gather(launch, plan, settings, source);
  if (const std::string objection = object_to_gaps(launch); !objection.empty())
    throw Refusal{objection, objection.starts_with("bytes")};

  if (launch.kernel) {
    hold_to_kernel(launch, *launch.kernel);
    launch.is_packed =
        !std::ranges::equal(launch.members, launch.kernel->parameters,
                            [](const Member* member, const Wanted::Parameter& parameter) {
                              return std::cmp_equal(member->offset, parameter.offset) &&
                                     member->type.size == parameter.size;
                            });
  } else {
    require_true_padding(launch, plan, source);
    launch.is_packed = std::ranges::any_of(launch.members, &Member::may_be_part);
  }
  if (launch.is_packed && goal.is_typed) {
    throw Refusal{launch.kernel
                      ? "its values are not the kernel's parameters one for one"
                      : "only --kernels can tell where one parameter ends and the next starts"};
  }
  if (launch.is_packed && launch.members.size() != plan.members.size())
    throw Refusal{"its CUfunction is given several lists of parameters, whose bounds are unclear"};
  const auto packs = [](const Token& token) {
    return token.text == "pragma" && (&token)[1].text == "pack";
  };
  if (launch.is_packed && std::ranges::any_of(source.tokens, packs))
    throw Refusal{"its values must keep their offsets, which the file's #pragma pack may change"};
  return launch;
}

}  // namespace gantry::port
