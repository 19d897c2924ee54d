#include "legacy/launch_state.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "abi/layout.hpp"
#include "check/symbols/names.hpp"
#include "detail/format.hpp"
#include "image/readers.hpp"

namespace gantry::legacy {
namespace {

using detail::str_format;
using Setter = LegacyLaunchState::Setter;
using Parameter = KernelParameters::Parameter;

constexpr const char* never_set = "was never set";

void add_spelling(Parameter& parameter, const detail::SpelledType& spelled) {
  parameter.type = spelled.spelling;
  if (!spelled.pointers.empty()) {
    parameter.kind = DeclaredKind::pointer;
  } else if (spelled.kind != detail::Kind::opaque) {
    parameter.kind =
        spelled.kind == detail::Kind::floating ? DeclaredKind::floating : DeclaredKind::integer;
  } else if (parameter.kind == DeclaredKind::unknown) {
    parameter.is_aggregate = true;
  }
}

/// The fewest unset bytes in a row that cannot be padding.
std::size_t least_gap(const Parameter& parameter) {
  if (parameter.is_aggregate) return parameter.align;
  // With no declaration, 8 bytes are likelier a pointer than a struct with a hole of 4.
  return parameter.kind == DeclaredKind::unknown ? std::min<std::size_t>(parameter.align, 4) : 1;
}

std::string check_parameter(const Parameter& parameter, std::span<const Setter> setters) {
  const auto count = static_cast<std::size_t>(std::ranges::count(setters, Setter::none));
  if (count == parameter.size)
    return parameter.is_aggregate && parameter.size == 1 ? "" : never_set;

  const auto gap =
      setters.front() == Setter::none
          ? setters.begin()
          : std::search_n(setters.begin(), setters.end(), least_gap(parameter), Setter::none);
  if (gap != setters.end()) {
    const auto end =
        std::find_if(gap, setters.end(), [](Setter setter) { return setter != Setter::none; });
    const bool is_half = parameter.size == 8 && count == 4 &&
                         (gap == setters.begin() || end == setters.end()) && end - gap == 4;
    const char* cause = "";
    if (is_half && gap == setters.begin()) {
      cause = ", as if its value were 4 bytes too far on";
    } else if (is_half) {
      cause =
          ": it has only its low half, as a 32-bit pointer or a value 4 bytes too early would give";
    }
    return str_format("is partly set, with nothing in bytes {} to {}{}",
                      parameter.offset + static_cast<std::size_t>(gap - setters.begin()),
                      parameter.offset + static_cast<std::size_t>(end - setters.begin()) - 1,
                      cause);
  }

  if (parameter.is_aggregate || parameter.kind == DeclaredKind::unknown ||
      std::ranges::count(setters, Setter::floating) == 0)
    return "";
  if (parameter.kind == DeclaredKind::floating)
    return parameter.size == 4 ? "" : "is no float, but was set with cuParamSetf; use cuParamSetv";
  return "is an integer or a pointer, but was set to a float with cuParamSetf";
}

/// Whether all that lies past `size` is padding at the end of a struct, or is never read.
bool may_end_at(const KernelParameters& wanted, std::size_t size) {
  return size < wanted.size && std::ranges::all_of(
                                   wanted.parameters,
                                   [&](const Parameter& parameter) {
                                     const std::size_t end = parameter.offset + parameter.size;
                                     const bool lacks_only_padding = parameter.is_aggregate &&
                                                                     size > parameter.offset &&
                                                                     end < size + parameter.align;
                                     return end <= size || lacks_only_padding ||
                                            (parameter.is_unread && size <= parameter.offset);
                                   });
}

Findings check_setters(const KernelParameters& wanted, std::span<const Setter> setters,
                       std::optional<std::size_t> size, const char* sizer) {
  Findings found;
  for (std::size_t i = 0; i < wanted.parameters.size(); ++i) {
    const Parameter& parameter = wanted.parameters[i];
    const std::string reason =
        check_parameter(parameter, setters.subspan(parameter.offset, parameter.size));
    if (reason.empty()) continue;
    if (parameter.is_unread && reason == never_set) {
      found.warnings.push_back(
          str_format("parameter {} {}, though the kernel does not read it", i, reason));
    } else {
      found.errors.push_back(str_format("parameter {} {}", i, reason));
    }
  }
  if (!size && wanted.size != 0)
    found.errors.push_back(str_format(
        "cuParamSetSize was never called, and the parameters take {} bytes", wanted.size));
  if (!size || *size == wanted.size) return found;

  const std::string mismatch =
      str_format("{} is {}, but the parameters take {} bytes", sizer, *size, wanted.size);
  const bool has_wide_parameter = std::ranges::count(wanted.parameters, 8U, &Parameter::size) != 0;
  if (found.errors.empty() && may_end_at(wanted, *size)) {
    found.warnings.push_back(mismatch + "; the rest seems to be padding, or is not read");
  } else if (*size > wanted.size) {
    found.errors.push_back(mismatch + "; the driver refuses more, even a struct's tail padding");
  } else if ((wanted.size - *size) % 4 == 0 && has_wide_parameter) {
    found.errors.push_back(mismatch + "; on this GPU a pointer takes 8, at a multiple of 8");
  } else {
    found.errors.push_back(mismatch);
  }
  return found;
}

}  // namespace

KernelParameters::KernelParameters(const KernelInfo& kernel, const KernelInfo* ptx, int sm) {
  const detail::SourceName source = detail::source_name(kernel.name);
  const detail::Placement placement = detail::placement_of(kernel, sm);
  name = source.name;
  size = placement.size;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const ParameterInfo& declared = (ptx != nullptr ? *ptx : kernel).parameters[i];
    if (declared.size == 0) continue;
    const std::size_t offset = placement.offsets[parameters.size()];
    const std::size_t align =
        declared.align != 0 ? declared.align
                            : std::size_t{1} << std::countr_zero(offset | declared.size | 16U);
    Parameter& parameter = parameters.emplace_back(Parameter{
        offset, declared.size, align, declared.kind, declared.elements != 0 || declared.size > 8,
        declared.elements != 0 ? "a struct" : std::string(declared.type)});
    const std::string_view body = (ptx != nullptr ? *ptx : kernel).body;
    parameter.is_unread = !body.empty() && body.find(declared.name) == std::string_view::npos;
    if (source.parameters && source.parameters->size() == kernel.parameters.size())
      add_spelling(parameter, (*source.parameters)[i]);
  }
}

std::string KernelParameters::layout() const {
  if (parameters.empty()) return "\n  the kernel takes no parameters";
  std::string lines = "\n  the kernel wants:\n    #  offset  size";
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    lines += str_format("\n  {:>3}  {:>6}  {:>4}{}{}", i, parameter.offset, parameter.size,
                        parameter.type.empty() ? "" : "  ", parameter.type);
  }
  return lines;
}

bool LegacyLaunchState::set(int offset, const void* value, std::size_t count, Setter setter) {
  const auto start = static_cast<std::size_t>(offset);
  if (offset < 0 || count > detail::parameter_limit || start + count > detail::parameter_limit ||
      (value == nullptr && count != 0))
    return false;
  if (count == 0) return true;
  if (start + count > bytes.size()) {
    bytes.resize(start + count);
    setters_.resize(start + count);
  }
  std::memcpy(&bytes[start], value, count);
  for (Setter& last : std::span{setters_}.subspan(start, count))
    is_judged_ = std::exchange(last, setter) == setter && is_judged_;
  return true;
}

void LegacyLaunchState::set_size(std::size_t total) {
  is_judged_ = std::exchange(size, total) == total && is_judged_;
}

void LegacyLaunchState::clear() {
  std::ranges::fill(setters_, Setter::none);
  size.reset();
  block.reset();
  shared_bytes = 0;
  is_cleared_ = true;
  is_judged_ = false;
}

void LegacyLaunchState::learn(std::optional<KernelParameters> kernel) {
  wanted = std::move(kernel);
  bytes.resize(std::max(bytes.size(), wanted ? wanted->size : 0));
  setters_.resize(bytes.size());
  is_judged_ = false;
}

const Findings& LegacyLaunchState::findings() {
  if (is_judged_ && findings_.empty()) return findings_;
  findings_ = wanted ? check_setters(*wanted, setters_, size, "the size given to cuParamSetSize")
                     : Findings{};
  if (!block && is_cleared_) {
    findings_.errors.emplace_back(
        "it has no block shape: cuFuncSetBlockShape must come again after any cuLaunchKernel");
  } else if (!block) {
    findings_.warnings.emplace_back("it has no block shape, so each block is one thread");
  }
  is_judged_ = true;
  return findings_;
}

Findings LegacyLaunchState::findings_of_buffer(std::size_t buffer_size) const {
  if (!wanted || buffer_size == wanted->size) return {};
  std::vector<Setter> setters(std::min(buffer_size, wanted->size), Setter::bytes);
  setters.resize(wanted->size);
  return check_setters(*wanted, setters, buffer_size, "the size of the packed buffer");
}

std::string LegacyLaunchState::first_report_of(const Findings& found) {
  std::string lines;
  for (const auto* list : {&found.errors, &found.warnings}) {
    for (const std::string& finding : *list) {
      if (reported_.insert(finding).second) lines += "\n  " + finding;
    }
  }
  if (lines.empty()) return lines;
  const char* verdict =
      found.errors.empty() ? "warning: a suspect launch" : "error: a wrong launch";
  return wanted ? str_format("{} of {}{}{}", verdict, wanted->name, lines, wanted->layout())
                : verdict + lines;
}

}  // namespace gantry::legacy
