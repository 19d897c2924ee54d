#include <algorithm>

#include "abi/spelling.hpp"
#include "check/number_types.hpp"
#include "check/rules.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

using enum Agreement;

/// The kernel's type is a class or an enum.
Agreement compare_with_class(const Type& host, std::string_view name, std::string_view owner,
                             Abi abi) {
  if (const auto narrow = compare_with_narrow_float(host, name, abi)) return *narrow;
  const auto number = number_type(name);
  if (!is_compound(host) && !host.is_enum) {
    // The name may be an enum's, for which an integer can stand.
    const bool may_be_enum = !number && !name.ends_with('>');
    return may_be_enum && is_integer(host) ? doubtful : different;
  }
  const Agreement names =
      is_unnamed(host) ? same : compare_spellings(canonical(spelling(host)), name, abi, owner);
  // A mirror of a class whose size is known must have that size.
  const bool is_mirror = is_unnamed(host) || names == doubtful;
  if (number && is_mirror && host.size != 0 && host.size != number->size) return different;
  const bool is_std_array = is_library_class(name) && unqualified(name) == "array";
  return host.kind == Kind::array && !is_std_array ? std::min(names, doubtful) : names;
}

/// Compares what is left of both sides when the kernel's type has no more pointers.
Agreement compare_base(const Type& host, const SpelledType& spelled, std::string_view owner,
                       Abi abi, bool is_pointee) {
  if (!spelled.is_known) return same;
  if (host.kind == Kind::pointer) return different;
  if (spelled.kind == Kind::opaque) return compare_with_class(host, spelled.base, owner, abi);

  // By value, the declared size has been compared already, and it knows the width of `long` better.
  const std::size_t size_of_long = abi == Abi::lp64 ? 8 : 4;
  const std::size_t size = spelled.size != 0 ? spelled.size : size_of_long;
  const std::string name = canonical(spelling(host));
  const Type device{.kind = spelled.kind, .size = size, .name = spelled.base};
  if (const auto narrow = compare_with_narrow_float(device, name, abi)) return *narrow;
  if (is_compound(host)) return name == spelled.base ? same : different;
  if (is_pointee && scalar_size(host, abi) != size) return different;
  if (host.kind == spelled.kind || name == spelled.base) return same;
  // The compiler, not the author, chooses the sign of a plain enum or a plain char.
  const bool has_open_sign = host.is_enum || (spelled.base == "char" && host.kind != Kind::boolean);
  return has_open_sign && spelled.kind != Kind::floating ? doubtful : different;
}

/// The kernel's type leads to a function or an array, so it is compared as a whole.
Agreement compare_wrapped(const Type& host, const SpelledType& spelled, std::string_view owner,
                          Abi abi) {
  const Type* inner = &host;
  while (inner->kind == Kind::pointer) inner = inner->element;
  if (inner->kind == Kind::nothing) return same;
  const std::string ours = canonical(spelling(host));
  std::string_view theirs = spelled.spelling;
  if (!theirs.ends_with(']')) return compare_spellings(ours, theirs, abi, owner);

  if (theirs.starts_with("const ") && !ours.starts_with("const ")) theirs.remove_prefix(6);
  // The rows of an array lie one after another, so a pointer to their elements may be meant.
  const std::size_t rows = theirs.find(" (*)[");
  const bool is_flat = rows != std::string_view::npos && !ours.ends_with(']');
  if (!is_flat) return compare_spellings(ours, theirs, abi, owner);
  const std::string element = str_format("{}*", theirs.substr(0, rows));
  return std::max(doubtful, compare_spellings(ours, element, abi, owner));
}

}  // namespace

NameVerdict compare_with_name(const Type& host, const SpelledType& spelled, std::string_view owner,
                              Abi abi) {
  const auto verdict = [&](Agreement agreement, std::string_view more = "") -> NameVerdict {
    if (agreement < doubtful) return {std::nullopt, agreement == same};
    return {TypeMismatch{agreement == different ? Severity::error : Severity::warning,
                         str_format("is {} on the host and {} on the device{}", spelling(host),
                                    spelled.spelling, more)}};
  };
  if (host.is_wildcard) return {};
  if (spelled.is_wrapped) {
    return verdict(host.kind == Kind::pointer ? compare_wrapped(host, spelled, owner, abi)
                                              : different);
  }
  const Type* inner = &host;
  for (std::size_t level = 0; level < spelled.pointers.size(); ++level) {
    if (inner->kind != Kind::pointer) return verdict(different);
    const bool is_last = level + 1 == spelled.pointers.size();
    // An alias that the name does not resolve may itself be const.
    if (points_to_const(*inner) && !spelled.pointers[level] && (spelled.is_known || !is_last)) {
      return verdict(different, ", which may write to it");
    }
    inner = inner->element;
    if (inner->kind == Kind::nothing || (is_last && spelled.kind == Kind::nothing)) return {};
  }
  return verdict(compare_base(*inner, spelled, owner, abi, inner != &host));
}

}  // namespace gantry::detail
