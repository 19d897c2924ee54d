#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <gantry/abi/type.hpp>

// C++ names and types as text, whether from a demangler, a compiler or a person.

namespace gantry::detail {

/// One spelling for the many that mean the same: `k<float const *,4u>` is `k<const float*, 4>`.
/// Anonymous and inline namespaces are dropped, and so are ABI tags.
std::string canonical(std::string_view spelling);

/// A demangled name, with a word for each operator in it that would pass for a bracket: `a ge (4)`
/// for `a>=(4)`. A template's parameter types keep such expressions as they were written.
std::string without_angle_operators(std::string demangled);

/// Splits at the commas that no bracket encloses.
std::vector<std::string_view> split_list(std::string_view list);

/// Where the bracket opens that the last character of `text` closes; npos if nowhere.
std::size_t opening_bracket(std::string_view text);

/// `ns::k` for `ns::k<float>`.
std::string_view without_template_arguments(std::string_view name);

/// `float` and `4` for `ns::k<float, 4>`.
std::vector<std::string_view> template_arguments(std::string_view name);

/// `k` for `ns::k<float>`.
std::string_view unqualified(std::string_view name);

/// The identifier that stands for a name in a generated header: `ns_Box_float` for
/// `ns::Box<float>`. It ends once it has `longest_flat_name` characters.
std::string flat_name(std::string_view name);
constexpr std::size_t longest_flat_name = 120;

/// In device code, an instance of this stands for a pointer, as it does on the host.
inline constexpr std::string_view device_ptr_template = "gantry::DevicePtr";

/// What its spelling tells of a type.
struct SpelledType {
  std::string spelling;  ///< canonical
  /// For each level of pointer or reference, outermost first: whether what it points to is const.
  std::vector<bool> pointers;

  // The rest describes what is left when they are taken off.
  std::string base;
  Kind kind = Kind::opaque;  ///< opaque for a class or an enum: a name does not tell which
  std::size_t size = 0;      ///< 0 for `long`, which follows the ABI
  bool is_known = true;      ///< false if it may be anything: `T::type`, or a pointer to a function
  bool is_wrapped = false;   ///< it points to a function or an array, with the star in the middle
};

/// A mangled name keeps `typename T::type` as it was written, with the argument in place of T.
/// `owner` is as for `parse_type`, and `type` has no template arguments at its end.
bool may_be_alias(std::string_view type, std::string_view owner);

/// `owner` is the canonical name of the function that has the parameter. If that is a template's,
/// the type may be an alias that the mangling did not resolve.
SpelledType parse_type(std::string_view spelling, std::string_view owner = {});

}  // namespace gantry::detail
