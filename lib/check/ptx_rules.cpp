#include <algorithm>

#include "abi/spelling.hpp"
#include "check/rules.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

std::string_view kind_name(const Type& type) {
  if (type.kind == Kind::pointer) return "a pointer";
  if (type.kind == Kind::floating) return "a floating value";
  return is_integer(type) ? "an integer" : "a struct";
}

}  // namespace

std::optional<TypeMismatch> check_kind(const Type& host, DeclaredKind kind, std::string_view type) {
  if (host.is_wildcard && (kind != DeclaredKind::floating || is_compound(host)))
    return std::nullopt;
  const auto conflict_error = [&](std::string_view declared) {
    return TypeMismatch{Severity::error, str_format("is {} on the host and {} ({}) on the device",
                                                    kind_name(host), declared, type)};
  };
  if (kind == DeclaredKind::pointer && host.kind != Kind::pointer)
    return conflict_error("a pointer");
  if (kind == DeclaredKind::floating && (is_integer(host) || host.kind == Kind::pointer)) {
    return conflict_error("a floating value");
  }
  if (kind == DeclaredKind::integer && host.kind == Kind::floating) {
    return conflict_error("an integer or a pointer");
  }
  return std::nullopt;
}

std::optional<TypeMismatch> check_declaration(const Type& host, const Layout& layout,
                                              const ParameterInfo& declared) {
  if (auto mismatch = check_kind(host, declared.kind, declared.type)) return mismatch;
  if (host.is_wildcard) return std::nullopt;
  // PTX has no scalar for a 128-bit integer; compilers pass it as they do a struct.
  const bool as_struct = is_compound(host) || host.size > 8;
  if (as_struct != (declared.elements != 0) && declared.type != ".b128") {
    return TypeMismatch{Severity::warning,
                        str_format("is {} on the host and {} on the device", kind_name(host),
                                   as_struct ? "a scalar" : "a struct")};
  }
  return check_alignment(host, layout, declared.align);
}

std::optional<TypeMismatch> check_alignment(const Type& host, const Layout& layout,
                                            std::size_t align) {
  // Toolkits disagree on CUtensorMap: 64 before CUDA 13, and 128 since.
  const bool tensor_map = spelling(host) == "CUtensorMap_st" && align >= 64;
  const bool as_clang = align == std::max(layout.align, layout.natural_align);
  if (align == 0 || layout.align == 0 || layout.align == align || tensor_map || as_clang)
    return std::nullopt;
  return TypeMismatch{
      Severity::warning,
      str_format("is aligned to {} on the host and to {} on the device", layout.align, align)};
}

std::optional<TypeMismatch> check_use(const Type& host, const Layout& layout,
                                      const ParameterUse& use, Abi abi) {
  const auto leaf = leaf_at(host, layout, use.offset, use.size);
  if (!leaf || is_compound(*leaf->type) || host.is_wildcard) return std::nullopt;
  const bool is_float = leaf->type->kind == Kind::floating;
  const bool is_field = !leaf->path.empty();
  std::string_view used_as;
  if (use.as_address && use.size == pointer_size(abi) && leaf->type->kind != Kind::pointer) {
    used_as = "an address";
  } else if (is_field && use.as_float && !use.as_integer && !is_float) {
    used_as = "a floating value";
  } else if (is_field && use.as_integer && !use.as_float && is_float) {
    used_as = "an integer";
  } else {
    return std::nullopt;
  }
  const std::string subject = is_field
                                  ? str_format("has {} at offset {} ({}{})", kind_name(*leaf->type),
                                               use.offset, spelling(host), leaf->path)
                                  : str_format("is {}", kind_name(host));
  return TypeMismatch{Severity::warning,
                      str_format("{}, but the kernel uses it as {}", subject, used_as)};
}

}  // namespace gantry::detail
