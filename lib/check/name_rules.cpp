#include <algorithm>

#include "abi/spelling.hpp"
#include "check/rules.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

enum class Agreement : std::uint8_t { same, doubtful, different };

bool is_scoped_form_of(std::string_view longer, std::string_view shorter) {
  return longer == shorter || longer.ends_with("::" + std::string(shorter));
}

/// Compares what is left of both sides when the kernel's type has no more pointers.
Agreement compare_base(const Type& host, const SpelledType& spelled, Abi abi, bool is_pointee) {
  using enum Agreement;
  if (!spelled.is_known) return same;
  if (host.kind == Kind::pointer) return different;
  if (spelled.kind == Kind::opaque) {
    if (is_unnamed(host) || same_class_name(canonical(spelling(host)), spelled.base)) return same;
    // The name may be an enum's, for which an integer can stand.
    return host.kind == Kind::floating ? different : doubtful;
  }
  if (is_compound(host)) return canonical(spelling(host)) == spelled.base ? same : different;

  // By value, the declared size has been compared already, and it knows the width of `long` better.
  const std::size_t size = spelled.size != 0 ? spelled.size : abi == Abi::lp64 ? 8 : 4;
  if (is_pointee && scalar_size(host, abi) != size) return different;
  if (host.kind == spelled.kind) return same;
  // The compiler, not the author, chooses the sign of a plain enum.
  return host.is_enum && spelled.kind != Kind::floating ? doubtful : different;
}

}  // namespace

bool same_class_name(std::string_view host, std::string_view kernel) {
  const std::string_view host_template = without_template_arguments(host);
  const std::string_view kernel_template = without_template_arguments(kernel);
  if (!is_scoped_form_of(host_template, kernel_template) &&
      !is_scoped_form_of(kernel_template, host_template)) {
    return false;
  }
  const auto ours = template_arguments(host);
  const auto theirs = template_arguments(kernel);
  for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
    const std::string expected = canonical(theirs[i]);
    // An enumerator is mangled as a cast of its value, which the host spells by name.
    if (!expected.starts_with('(') && !same_class_name(canonical(ours[i]), expected)) return false;
  }
  return true;
}

std::optional<Objection> object_to_spelling(const Type& host, const SpelledType& spelled, Abi abi) {
  const auto objection = [&](Severity severity, std::string_view more = "") {
    return Objection{severity, text("is {} on the host and {} on the device{}", spelling(host),
                                    spelled.spelling, more)};
  };
  if (host.is_wildcard) return std::nullopt;
  const Type* inner = &host;
  for (std::size_t level = 0; level < spelled.pointers.size(); ++level) {
    if (inner->kind != Kind::pointer) return objection(Severity::error);
    const bool is_last = level + 1 == spelled.pointers.size();
    // An alias that the name does not resolve may itself be const.
    if (inner->points_to_const && !spelled.pointers[level] && (spelled.is_known || !is_last)) {
      return objection(Severity::error, ", which may write to it");
    }
    inner = inner->element;
    if (inner->kind == Kind::nothing || (is_last && spelled.kind == Kind::nothing)) {
      return std::nullopt;
    }
  }
  switch (compare_base(*inner, spelled, abi, inner != &host)) {
    case Agreement::same: return std::nullopt;
    case Agreement::doubtful: return objection(Severity::warning);
    case Agreement::different: break;
  }
  return objection(Severity::error);
}

}  // namespace gantry::detail
