#include "check/type_names.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "abi/layout.hpp"
#include "abi/spelling.hpp"
#include "check/cxx_text.hpp"
#include "check/number_types.hpp"
#include "detail/cxx_lexer.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

using enum Agreement;
using Names = std::vector<std::string_view>;

/// Names that a signature in text may have where a compiler writes the type itself.
constexpr std::pair<std::string_view, std::string_view> typedefs[] = {
    {"half", "__half"},
    {"nv_half", "__half"},
    {"__nv_half", "__half"},
    {"half2", "__half2"},
    {"nv_half2", "__half2"},
    {"__nv_half2", "__half2"},
    {"__nv_half_raw", "__half_raw"},
    {"__nv_half2_raw", "__half2_raw"},
    {"__nv_fp8_storage_t", "unsigned char"},
    {"__nv_fp8x2_storage_t", "unsigned short"},
    {"__nv_fp8x4_storage_t", "unsigned int"},
    {"__nv_fp6_storage_t", "unsigned char"},
    {"__nv_fp6x2_storage_t", "unsigned short"},
    {"__nv_fp6x4_storage_t", "unsigned int"},
    {"__nv_fp4_storage_t", "unsigned char"},
    {"__nv_fp4x2_storage_t", "unsigned char"},
    {"__nv_fp4x4_storage_t", "unsigned short"},
    {"nv_bfloat16", "__nv_bfloat16"},
    {"nv_bfloat162", "__nv_bfloat162"},
    {"cuComplex", "float2"},
    {"cuFloatComplex", "float2"},
    {"cuDoubleComplex", "double2"},
    {"CUtensorMap", "CUtensorMap_st"},
    {"uchar", "unsigned char"},
    {"ushort", "unsigned short"},
    {"uint", "unsigned int"},
    {"ulong", "unsigned long"},
    {"longlong", "long long"},
    {"ulonglong", "unsigned long long"},
    {"__int128_t", "__int128"},
    {"__uint128_t", "unsigned __int128"},
    {"DeviceLong", "long"}};

std::string_view without_alias(std::string_view name, Abi abi) {
  std::string_view bare = name;
  for (const std::string_view scope : {"cuda::", "std::"}) {
    if (bare.starts_with(scope)) bare.remove_prefix(scope.size());
  }
  const bool is_wide = pointer_size(abi) == 8;
  if (bare == "DeviceSize" || bare == "uintptr_t")
    return is_wide ? "unsigned long long" : "unsigned int";
  if (bare == "ptrdiff_t" || bare == "intptr_t" || bare == "ssize_t")
    return is_wide ? "long long" : "int";
  if (is_among(bare, {"CUdeviceptr", "cudaTextureObject_t", "cudaSurfaceObject_t", "CUtexObject",
                      "CUsurfObject", "TextureHandle", "SurfaceHandle"}))
    return "unsigned long long";
  const std::string_view type = without_typedef(bare);
  return type == bare ? name : type;
}

/// Where the bracket closes that opens at `open`; std::string_view::npos if nowhere.
std::size_t closing_bracket(std::string_view text, std::size_t open) {
  char closer = '>';
  if (text[open] == '(') closer = ')';
  if (text[open] == '[') closer = ']';
  int depth = 0;
  for (std::size_t i = open; i < text.size(); ++i) {
    depth += int{text[i] == text[open]} - int{text[i] == closer};
    if (depth == 0) return i;
  }
  return std::string_view::npos;
}

/// The first of `characters` that is in no template's arguments.
std::size_t find_outside_arguments(std::string_view text, std::string_view characters) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (characters.find(text[i]) != std::string_view::npos) return i;
    if (text[i] == '<') i = closing_bracket(text, i);
    if (i == std::string_view::npos) break;
  }
  return std::string_view::npos;
}

/// Thrust and CUB name an inline namespace after their version and the architectures being built.
bool is_build_namespace(std::string_view name) {
  const bool is_cccl =
      name.starts_with("THRUST_") || name.starts_with("CUB_") || name.starts_with("_V_");
  return is_cccl && (name.ends_with("_NS") || name.find("_SM_") != std::string_view::npos);
}

/// `ns` and `Box<a::b>` for `ns::Box<a::b>`.
Names scopes_of(std::string_view name) {
  Names scopes;
  for (std::size_t end = 0; (end = find_outside_arguments(name, ":")) != std::string_view::npos;) {
    if (!is_build_namespace(name.substr(0, end))) scopes.push_back(name.substr(0, end));
    name.remove_prefix(std::min(end + 2, name.size()));
  }
  scopes.push_back(name);
  return scopes;
}

/// `const float (*)(int)` is const, has the base `float`, the shape `(*)()` and one parameter list.
struct Declarator {
  bool is_const = false;
  std::string_view base;
  std::string shape;  ///< without any const
  std::size_t inner_consts = 0;
  Names parameter_lists;
  bool is_regular = true;  ///< false for what each compiler spells in its own way, as a lambda
};

void read_shape(std::string_view rest, Declarator& type) {
  while (!rest.empty() && type.is_regular) {
    std::size_t length = 1;
    if (rest.starts_with("const") || rest.starts_with("noexcept")) {
      length = rest[0] == 'c' ? 5 : 8;
      type.inner_consts += rest[0] == 'c' ? 1 : 0;
    } else if (rest[0] == '(' && !rest.starts_with("(*") && !rest.starts_with("(&")) {
      const std::size_t close = closing_bracket(rest, 0);
      type.is_regular = close != std::string_view::npos;
      type.parameter_lists.push_back(rest.substr(1, close - 1));
      type.shape += "()";
      length = close + 1;
    } else if (rest[0] != ' ') {
      type.is_regular =
          std::string_view{"*&()[]0123456789"}.find(rest[0]) != std::string_view::npos;
      type.shape += rest[0] == '&' ? '*' : rest[0];
    }
    rest.remove_prefix(length);
  }
}

Declarator read_declarator(std::string_view spelling) {
  Declarator type;
  type.is_const = spelling.starts_with("const ");
  if (type.is_const) spelling.remove_prefix(6);
  const std::size_t end = std::min(find_outside_arguments(spelling, "*&(["), spelling.size());
  type.base = spelling.substr(0, end);
  if (type.base.ends_with(' ')) type.base.remove_suffix(1);
  type.is_regular = !type.base.empty() && !type.base.ends_with(':') && type.base != "decltype" &&
                    !type.base.starts_with('<') &&
                    find_outside_arguments(type.base, "{") == std::string_view::npos;
  read_shape(spelling.substr(end), type);
  return type;
}

/// A template argument that is an integer, as `4`, `true` or `(Mode)7`, in decimal; else empty.
std::string_view integer_value(std::string_view argument) {
  if (argument == "true" || argument == "false") return argument == "true" ? "1" : "0";
  if (argument.starts_with('(')) argument.remove_prefix(closing_bracket(argument, 0) + 1);
  // The width of size_t, and so the value of dynamic_extent, follows the ABI.
  if (unqualified(argument) == "dynamic_extent" || argument == "18446744073709551615" ||
      argument == "4294967295")
    return "-1";
  const std::string_view digits = argument.substr(argument.starts_with('-') ? 1 : 0);
  return !digits.empty() && digits.find_first_not_of("0123456789") == std::string_view::npos
             ? argument
             : "";
}

bool is_in_std(std::string_view name) {
  return name.starts_with("std::") || name.starts_with("cuda::std::");
}

/// One of the standard's classes that kernels take. None is an alias or a mirror of another.
bool is_standard_class(std::string_view name) {
  constexpr std::string_view classes[] = {"array",        "complex",       "extents", "layout_left",
                                          "layout_right", "layout_stride", "mdspan",  "optional",
                                          "pair",         "span",          "tuple"};
  return is_in_std(name) && std::ranges::count(classes, unqualified(name)) != 0;
}

/// Compilers leave out default arguments that mangled names keep. The standard's are known.
std::vector<std::string> all_arguments(std::string_view instance, bool is_standard) {
  const Names given = template_arguments(instance);
  std::vector<std::string> all{given.begin(), given.end()};
  const std::string_view name = is_standard ? without_template_arguments(instance) : "";
  if (name == "span" && all.size() == 1) all.emplace_back("dynamic_extent");
  if (name == "mdspan" && all.size() == 2) all.emplace_back("std::layout_right");
  if (name == "mdspan" && all.size() == 3)
    all.push_back(str_format("default_accessor<{}>", all[0]));
  return all;
}

/// Whether the host's class has the name that `gantry bind` gives to a mirror of the device's. That
/// name lacks the end of a long one, and the signs of numbers. If it was taken, it has a number.
std::optional<Agreement> compare_as_mirror(std::string_view host, std::string_view device) {
  const std::string_view own = scopes_of(host).back();
  const std::string flat = flat_name(device);
  if (flat.size() >= longest_flat_name - 1 && own.starts_with(flat)) return unproved;
  const std::string_view stem = own.substr(0, own.find_last_not_of("0123456789") + 1);
  if (stem != own && stem == flat + "_") return unproved;
  if (own != flat) return std::nullopt;
  return device.find('-') == std::string_view::npos ? same : unproved;
}

class SpellingComparison {
 public:
  SpellingComparison(Abi abi, std::string_view owner) : abi_(abi), owner_(owner) {}

  /// In a function's parameter list, any difference of const makes another type.
  Agreement types(std::string_view host, std::string_view device, bool is_exact = false) {
    constexpr int deepest = 64;
    if (host == device) return same;
    if (depth_ == deepest) return doubtful;
    ++depth_;
    const Agreement agreement = declarators(host, device, is_exact);
    --depth_;
    return agreement;
  }

 private:
  /// `type` with `T*` in place of its `base`, which is a `DevicePtr<T>`.
  static std::string as_pointer(std::string_view type, std::string_view base) {
    const std::size_t start = base.find('<') + 1;
    return str_format("{}*{}", base.substr(start, base.size() - start - 1),
                      type.substr(type.find(base) + base.size()));
  }

  Agreement declarators(std::string_view host, std::string_view device, bool is_exact) {
    const Declarator ours = read_declarator(host);
    const Declarator theirs = read_declarator(device);
    if (may_be_alias(without_template_arguments(theirs.base), owner_)) return unproved;
    if (!theirs.is_regular && owner_.ends_with('>')) return unproved;
    if (!ours.is_regular || !theirs.is_regular) return doubtful;
    if (without_template_arguments(theirs.base) == device_ptr_template &&
        theirs.base.ends_with('>'))
      return types(host, as_pointer(device, theirs.base), is_exact);
    if (without_template_arguments(ours.base) == "DevicePtr" &&
        without_template_arguments(theirs.base) != "DevicePtr" && ours.base.ends_with('>'))
      return types(as_pointer(host, ours.base), device, is_exact);

    const bool is_untyped = (ours.base == "void" && ours.shape == "*") ||
                            (theirs.base == "void" && theirs.shape == "*");
    const bool are_pointers = ours.shape.find('*') != std::string_view::npos &&
                              theirs.shape.find('*') != std::string_view::npos;
    if (is_untyped && are_pointers && !is_exact && ours.base != theirs.base) return doubtful;
    if (ours.shape != theirs.shape) return different;

    Agreement worst = std::max(constness(ours, theirs, is_exact), bases(ours.base, theirs.base));
    for (std::size_t i = 0; i < ours.parameter_lists.size(); ++i) {
      worst = std::max(worst, parameters(ours.parameter_lists[i], theirs.parameter_lists.at(i)));
    }
    return worst;
  }

  static Agreement constness(const Declarator& host, const Declarator& device, bool is_exact) {
    if (host.is_const == device.is_const)
      return host.inner_consts == device.inner_consts ? same : doubtful;
    if (is_exact) return host.shape.empty() ? same : different;
    return host.is_const ? different : doubtful;
  }

  Agreement parameters(std::string_view host, std::string_view device) {
    const Names ours = split_list(host == "void" ? "" : host);
    const Names theirs = split_list(device == "void" ? "" : device);
    if (ours.size() != theirs.size()) return different;
    Agreement worst = same;
    for (std::size_t i = 0; i < ours.size(); ++i) {
      worst = std::max(worst, types(ours[i], theirs[i], true));
    }
    return worst;
  }

  [[nodiscard]] static Type builtin(std::string_view name) {
    const SpelledType type = parse_type(name);
    const bool is_long = type.size == 0 && type.kind != Kind::opaque && type.kind != Kind::nothing;
    return {.kind = type.kind,
            .width = is_long ? Width::device_long : Width::fixed,
            .size = type.size,
            .name = name};
  }

  Agreement bases(std::string_view host, std::string_view device) {
    host = without_alias(host, abi_);
    device = without_alias(device, abi_);
    if (host == device) return same;
    const Type ours = builtin(host);
    const Type theirs = builtin(device);
    if (ours.kind == Kind::opaque && theirs.kind == Kind::opaque) return classes(host, device);
    if (const auto narrow = compare_with_narrow_float(ours, device, abi_)) return *narrow;
    if (const auto narrow = compare_with_narrow_float(theirs, host, abi_)) return *narrow;
    if (ours.kind == Kind::opaque || theirs.kind == Kind::opaque) {
      // A plain name may be an enum's, for which an integer can stand.
      const std::string_view name = ours.kind == Kind::opaque ? host : device;
      const bool may_be_enum = !name.ends_with('>') && !cuda_vector(name);
      return may_be_enum && (is_integer(ours) || is_integer(theirs)) ? doubtful : different;
    }
    if (scalar_size(ours, abi_) != scalar_size(theirs, abi_)) return different;
    if (ours.kind == theirs.kind) return same;
    const bool has_open_sign =
        (host == "char" || device == "char") && host.ends_with("char") && device.ends_with("char");
    return has_open_sign ? doubtful : different;
  }

  Agreement classes(std::string_view host, std::string_view device) {
    const auto our_number = number_type(host);
    const auto their_number = number_type(device);
    if (our_number && their_number && our_number != their_number) return different;
    if (is_standard_class(host) && is_standard_class(device) &&
        unqualified(host) != unqualified(device)) {
      return different;
    }

    if (const auto mirror = compare_as_mirror(host, device)) return *mirror;

    // The scopes are matched from the inside, as far as both names have them.
    const Names ours = scopes_of(host);
    const Names theirs = scopes_of(device);
    const bool is_standard = is_in_std(host) || is_in_std(device);
    Agreement worst = same;
    for (std::size_t i = 1; i <= std::min(ours.size(), theirs.size()); ++i) {
      const std::string_view our = ours[ours.size() - i];
      const std::string_view their = theirs[theirs.size() - i];
      if (without_template_arguments(our) != without_template_arguments(their))
        return std::max(worst, doubtful);
      worst = std::max(worst, instances(our, their, is_standard));
    }
    return worst;
  }

  /// Two instances of templates that have the same unqualified name.
  Agreement instances(std::string_view host, std::string_view device, bool is_standard) {
    const auto ours = all_arguments(host, is_standard);
    const auto theirs = all_arguments(device, is_standard);
    Agreement worst = same;
    if (ours.size() != theirs.size()) {
      const std::string_view name = without_template_arguments(host);
      const bool is_variadic = is_standard && (name == "extents" || name == "tuple");
      const bool may_expand = device.find("...") != std::string_view::npos;
      worst = is_variadic && !may_expand ? different : unproved;
    }
    for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
      worst = std::max(worst, arguments(ours[i], theirs[i]));
    }
    return worst;
  }

  Agreement arguments(std::string_view host, std::string_view device) {
    if (host == device) return same;
    const std::string_view ours = integer_value(host);
    const std::string_view theirs = integer_value(device);
    if (!ours.empty() && !theirs.empty()) return ours == theirs ? same : different;
    // An enumerator is mangled as a cast of its value, and spelled elsewhere by name. An expression
    // of a template's parameters is mangled as it was written.
    if (host.starts_with('(') || device.starts_with('(')) return unproved;
    if (ours.empty() && theirs.empty()) return types(host, device);
    const bool is_expression = theirs.empty() && owner_.ends_with('>');
    return is_expression ? unproved : doubtful;
  }

  Abi abi_;
  std::string_view owner_;
  int depth_ = 0;
};

}  // namespace

Agreement compare_spellings(std::string_view host, std::string_view device, Abi abi,
                            std::string_view owner) {
  return SpellingComparison{abi, owner}.types(host, device);
}

std::string_view without_typedef(std::string_view name) {
  for (const auto& [alias, type] : typedefs) {
    if (alias == name) return type;
  }
  return name;
}

bool is_library_class(std::string_view name) {
  // What these hold is the user's, and may be a struct whose fields are in another order.
  const auto is_plain = [](std::string_view argument) {
    const SpelledType type = parse_type(argument);
    return type.kind != Kind::opaque || !integer_value(argument).empty() ||
           is_library_class(type.base);
  };
  if (number_type(name) || name == "dim3" || name == "CUtensorMap_st") return true;
  return is_in_std(name) && std::ranges::all_of(template_arguments(name), is_plain);
}

std::optional<Agreement> compare_with_narrow_float(const Type& type, std::string_view name,
                                                   Abi abi) {
  const auto narrow = narrow_float(name);
  if (!narrow) return std::nullopt;
  const std::string own = canonical(spelling(type));
  if (narrow_float(own)) return compare_spellings(own, name, abi);
  if (is_compound(type)) return std::nullopt;
  // Code that has no such type keeps its bits in an integer.
  const bool holds_bits =
      is_integer(type) && type.kind != Kind::boolean && scalar_size(type, abi) == narrow->size;
  return holds_bits ? doubtful : different;
}

}  // namespace gantry::detail
