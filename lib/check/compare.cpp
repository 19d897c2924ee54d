#include "check/compare.hpp"

#include <algorithm>

#include "abi/declaration.hpp"
#include "abi/spelling.hpp"
#include "check/number_types.hpp"
#include "check/report.hpp"
#include "check/rules.hpp"
#include "check/symbols/names.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

std::vector<std::size_t> parameters_with_bytes(const KernelInfo& kernel) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (kernel.parameters[i].kind != DeclaredKind::reference) indices.push_back(i);
  }
  return indices;
}

std::string declaration_text(const ParameterInfo& declared) {
  if (declared.elements != 0) {
    return str_format(".align {} {}[{}]", declared.align, declared.type, declared.elements);
  }
  return str_format("{}{}", declared.type, declared.kind == DeclaredKind::pointer ? " .ptr" : "");
}

const Type& final_pointee(const Type& type) {
  return type.kind == Kind::pointer ? final_pointee(*type.element) : type;
}

class Comparison {
 public:
  Comparison(Signature host, Abi abi, const Evidence& evidence)
      : host_(host),
        abi_(abi),
        evidence_(evidence),
        source_(source_name(evidence.kernel->name)),
        slots_(parameters_with_bytes(*evidence.kernel)) {
    if (source_.parameters && source_.parameters->size() == slots_.size()) {
      spelled_ = *source_.parameters;
    }
    const bool is_described =
        evidence.source != nullptr &&
        std::ranges::none_of(*evidence.source, [](const Type* type) { return is_unknown(*type); });
    if (evidence.ptx != nullptr && !is_described) uses_ = read_parameter_uses(*evidence.ptx);
    for (const Type* type : host) layouts_.push_back(layout_of(*type, abi));
  }

  Report report() && {
    compare_wholes();
    for (std::size_t i = 0; i < std::max(host_.size(), slots_.size()); ++i) {
      report_.rows.push_back({host_cell(i), kernel_cell(i)});
      if (i < host_.size() && i < slots_.size()) compare_parameter(i);
    }
    note_unproved();
    report_.symbol = evidence_.kernel->name;
    const bool refused =
        std::ranges::count(report_.findings, Severity::error, &Finding::severity) != 0;
    const char* verdict = report_.findings.empty() ? "matches" : "may not match";
    if (refused) verdict = "does not match";
    report_.headline =
        str_format("{}: the host signature {} {}", source_.name, verdict, evidence_.origin);
    return make_report(std::move(report_));
  }

 private:
  [[nodiscard]] std::size_t kernel_size(std::size_t i) const {
    return evidence_.kernel->parameters[slots_[i]].size;
  }

  [[nodiscard]] const ParameterInfo* declared(std::size_t i) const {
    return evidence_.ptx != nullptr ? &evidence_.ptx->parameters[slots_[i]] : nullptr;
  }

  /// Null unless the source tells the parameter's type.
  [[nodiscard]] const Type* described(std::size_t i) const {
    const Type* type = evidence_.source != nullptr ? (*evidence_.source)[i] : nullptr;
    return type != nullptr && !is_unknown(*type) ? type : nullptr;
  }

  [[nodiscard]] bool sizes_differ(std::size_t i) const {
    return i < host_.size() && i < slots_.size() && layouts_[i].obstacle.empty() &&
           layouts_[i].size != kernel_size(i);
  }

  [[nodiscard]] bool used_as_address(std::size_t i) const {
    return declared(i) != nullptr && declared(i)->elements == 0 &&
           std::ranges::any_of(uses_, [&](const ParameterUse& use) {
             return use.parameter == slots_[i] && use.as_address;
           });
  }

  [[nodiscard]] std::string host_cell(std::size_t i) const {
    if (i >= host_.size()) return "";
    const bool sized = layouts_[i].obstacle.empty() && (is_compound(*host_[i]) || sizes_differ(i));
    return spelling(*host_[i]) +
           (sized ? str_format(" ({})", counted(layouts_[i].size, "byte")) : "");
  }

  [[nodiscard]] std::string kernel_cell(std::size_t i) const {
    if (i >= slots_.size()) return "";
    const ParameterInfo* ptx = declared(i);
    std::vector<std::string> parts;
    if (const Type* device = described(i)) {
      const bool sized = is_compound(*device) || sizes_differ(i);
      return spelling(*device) +
             (sized ? str_format(" ({})", counted(kernel_size(i), "byte")) : "");
    }
    if (!spelled_.empty()) parts.push_back(spelled_[i].spelling);
    if (ptx != nullptr) parts.push_back(declaration_text(*ptx));
    std::string size = counted(kernel_size(i), "byte");
    if (parts.empty()) return size;
    if (ptx == nullptr || (sizes_differ(i) && ptx->elements == 0))
      parts.back() += " (" + size + ")";
    if (spelled_.empty() && used_as_address(i)) parts.emplace_back("used as an address");
    return join(parts, ", ");
  }

  void refuse(std::string message) { report_.findings.push_back({.message = std::move(message)}); }

  void compare_wholes() {
    const int bits = static_cast<int>(pointer_size(abi_) * 8);
    if (evidence_.address_size.value_or(bits) != bits) {
      refuse(str_format("the code is {}-bit, and the {} ABI is {}-bit",
                        evidence_.address_size.value_or(0), spelling(abi_), bits));
    }
    if (host_.size() != slots_.size()) {
      refuse(str_format("the host declares {}, and the kernel takes {}",
                        counted(host_.size(), "parameter"), slots_.size()));
      hint_at_scratch_pointers();
    }
    std::vector<Extent> extents;
    extents.reserve(layouts_.size());
    for (const Layout& layout : layouts_) {
      extents.push_back({layout.size, std::min(layout.align, portable_alignment)});
    }
    if (const std::size_t total = place_parameters(extents, 0).size; total > evidence_.limit) {
      refuse(too_many_bytes(total, evidence_.limit));
    }
  }

  void hint_at_scratch_pointers() {
    if (source_.parameters || host_.size() > slots_.size() || host_.size() + 2 < slots_.size())
      return;
    for (std::size_t i = host_.size(); i < slots_.size(); ++i) {
      const bool may_be_pointer =
          declared(i) == nullptr || declared(i)->kind == DeclaredKind::pointer;
      if (kernel_size(i) != 8 || !may_be_pointer) return;
    }
    report_.notes.emplace_back(
        "hint: Triton appends scratch pointers to a kernel's own parameters; declare each as "
        "void*, and pass nullptr unless its metadata asks for scratch memory");
  }

  [[nodiscard]] std::string size_reason(std::size_t i) const {
    const Type& host = *host_[i];
    // size_t is a long, except on Windows.
    const bool host_width = is_integer(host) && host.width == Width::fixed && abi_ != host_abi &&
                            spelling(host).ends_with("long") &&
                            (host_abi == Abi::llp64 || !spelling(host).ends_with("long long"));
    return str_format(
        "is {} on the host and {} on the device{}", counted(layouts_[i].size, "byte"),
        kernel_size(i),
        host_width ? "; gantry::DeviceSize and gantry::DeviceLong follow the ABI" : "");
  }

  std::optional<TypeMismatch> check_against_source(std::size_t i, const Type& device) {
    const Type& host = *host_[i];
    const auto [mismatch, proved, arguments_proved] = compare_with_source(host, device, abi_);
    if (mismatch && mismatch->severity == Severity::error) return mismatch;
    if (!proved && !spelled_.empty()) {
      // The mangled name may have what the description lacks, as NVRTC 12.0 names no class.
      auto by_name = compare_with_name(host, spelled_[i], source_.name, abi_).mismatch;
      if (by_name && by_name->severity == Severity::error) return by_name;
    }
    if (!arguments_proved) arguments_.push_back(str_format("{}", i));
    if (is_integer(final_pointee(host)) && is_integer(final_pointee(device)) &&
        final_pointee(device).is_wildcard)
      signs_.push_back(str_format("{}", i));
    if (!proved) {
      const bool is_pointee = is_unknown(final_pointee(device));
      auto& unproved_part = is_pointee ? pointees_ : fields_;
      (host.is_wildcard ? kinds_ : unproved_part).push_back(str_format("{}", i));
    }
    // DWARF has no alignments, but PTX does.
    const std::size_t align =
        device.align == 0 && declared(i) != nullptr ? declared(i)->align : device.align;
    return mismatch ? mismatch : check_alignment(host, layouts_[i], align);
  }

  /// The most severe mismatch; among equals, the one that says most.
  [[nodiscard]] std::optional<TypeMismatch> find_mismatch(std::size_t i) {
    const Type& host = *host_[i];
    if (!layouts_[i].obstacle.empty()) {
      return TypeMismatch{Severity::error, "cannot be passed: " + layouts_[i].obstacle};
    }
    if (sizes_differ(i)) return TypeMismatch{Severity::error, size_reason(i)};
    if (const Type* device = described(i)) return check_against_source(i, *device);
    std::optional<TypeMismatch> gravest;
    const auto consider = [&](std::optional<TypeMismatch> next) {
      if (next && (!gravest || next->severity > gravest->severity)) gravest = std::move(next);
    };
    if (!spelled_.empty()) {
      const auto [mismatch, proved] = compare_with_name(host, spelled_[i], source_.name, abi_);
      if (!proved) arguments_.push_back(str_format("{}", i));
      consider(mismatch);
    }
    // Numba declares a half as the integer that holds it, and nvcc as a struct.
    const bool is_named_float =
        !spelled_.empty() && spelled_[i].pointers.empty() && narrow_float(spelled_[i].base);
    // PTX declares a `DevicePtr` as a struct.
    const bool is_named_pointer =
        !spelled_.empty() && !spelled_[i].pointers.empty() && host.kind == Kind::pointer;
    if (declared(i) != nullptr && !is_named_float && !is_named_pointer)
      consider(check_declaration(host, layouts_[i], *declared(i)));
    // A name that vouches for a scalar outweighs whatever the body does with it.
    const bool vouched = !spelled_.empty() && spelled_[i].is_known && !is_compound(host);
    for (const ParameterUse& use : uses_) {
      if (gravest || vouched) break;
      if (use.parameter == slots_[i]) consider(check_use(host, layouts_[i], use, abi_));
    }
    return gravest;
  }

  /// "parameter 2", or "parameter 2 (count)".
  [[nodiscard]] std::string label(std::size_t i) const {
    const std::string_view name = evidence_.names.empty() ? "" : evidence_.names[slots_[i]];
    return name.empty() ? str_format("parameter {}", i) : str_format("parameter {} ({})", i, name);
  }

  void compare_parameter(std::size_t i) {
    const auto mismatch = find_mismatch(i);
    if (mismatch) {
      report_.findings.push_back(
          {mismatch->severity, i, str_format("{} {}", label(i), mismatch->reason)});
      if (mismatch->severity == Severity::error) return;
    }
    if (described(i) != nullptr) return;
    const Type& host = *host_[i];
    const bool named = !spelled_.empty() && (spelled_[i].is_known || spelled_[i].is_wrapped);
    const bool typed = declared(i) != nullptr && declared(i)->kind != DeclaredKind::unknown;
    const Type& pointee = final_pointee(host);
    if (named && !mismatch && is_library_class(canonical(spelling(pointee)))) return;
    if ((is_compound(host) && !host.is_wildcard) || (named && pointee.field_count > 1)) {
      fields_.push_back(str_format("{}", i));
    } else if (host.is_wildcard || (!named && !typed)) {
      kinds_.push_back(str_format("{}", i));
    } else if (host.kind == Kind::pointer) {
      if (!named && host.element->kind != Kind::nothing) pointees_.push_back(str_format("{}", i));
    } else if (!named && is_integer(host)) {
      signs_.push_back(str_format("{}", i));
    }
  }

  void note_unproved() {
    std::vector<std::string> gaps;
    const auto add = [&](std::string_view what, const std::vector<std::string>& indices) {
      if (indices.empty()) return;
      gaps.push_back(
          str_format("the {}{} of {}", what, indices.size() > 1 ? "s" : "", listed(indices)));
    };
    add("type", kinds_);
    add("pointee type", pointees_);
    add("sign", signs_);
    add("template argument list", arguments_);
    add("field order", fields_);
    if (source_.is_unreadable && evidence_.source == nullptr)
      report_.notes.emplace_back("the mangled name could not be read, so it proves nothing");
    if (gaps.empty()) return;
    report_.notes.push_back(str_format("not provable from {}: {}", sources(), join(gaps, ", ")));
  }

  [[nodiscard]] std::string sources() const {
    if (evidence_.source != nullptr)
      return fields_.empty() ? "the source"
                             : "the source, since fields could not be matched by name";
    return str_format("{}{}", evidence_.ptx != nullptr ? "PTX" : "sizes",
                      spelled_.empty() ? "" : " and the mangled name");
  }

  Signature host_;
  Abi abi_;
  const Evidence& evidence_;
  SourceName source_;
  std::vector<std::size_t> slots_;    ///< the kernel's parameter for each of the host's
  std::vector<SpelledType> spelled_;  ///< empty unless the name lists them all
  std::vector<ParameterUse> uses_;
  std::vector<Layout> layouts_;
  ReportState report_;
  /// The parameters for which that is unproved.
  std::vector<std::string> kinds_, pointees_, signs_, arguments_, fields_;
};

}  // namespace

Report compare(Signature host, Abi abi, const Evidence& evidence) {
  return Comparison{host, abi, evidence}.report();
}

}  // namespace gantry::detail
