// The standard library's and libcu++'s types, which the host has too and so needs no mirror of.

#include <algorithm>

#include "binding/host_types.hpp"
#include "detail/format.hpp"
#include "signatures/library_types.hpp"

namespace gantry::program {
namespace {

using detail::str_format;

struct LibraryClass {
  std::string_view name;
  std::string_view header;
  bool is_view = false;    ///< it holds no element itself
  bool is_in_std = false;  ///< in C++20
};

/// `pair` is not among them: its mirror has the same members, and is trivially copyable.
constexpr LibraryClass library_classes[] = {{"array", "array", false, true},
                                            {"byte", "cstddef", false, true},
                                            {"complex", "complex", false, true},
                                            {"span", "span", true, true},
                                            {"optional", "optional", false, true},
                                            {"tuple", "tuple"},
                                            {"mdspan", "mdspan", true},
                                            {"extents", "mdspan"},
                                            {"default_accessor", "mdspan", true},
                                            {"layout_left", "mdspan"},
                                            {"layout_right", "mdspan"},
                                            {"layout_stride", "mdspan"}};

bool has_part(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

}  // namespace

std::string HostTypes::template_argument(std::string_view argument, const detail::Type* context,
                                         Use use) {
  if (argument == dynamic_extent) return "::cuda::std::dynamic_extent";
  if (!argument.empty() && argument.find_first_not_of("0123456789") == std::string_view::npos)
    return std::string(argument);
  const detail::SpelledType spelled = detail::parse_type(argument);
  const std::string type =
      from_name(spelled, context, spelled.pointers.empty() ? use : Use::pointee);
  const bool is_const = spelled.pointers.empty() && argument.starts_with("const ");
  return is_const && !type.empty() ? "const " + type : type;
}

std::string HostTypes::library_type(const std::string& name, const detail::Type* type, Use use) {
  constexpr std::size_t longest = 1024;
  const std::string_view whole = detail::without_template_arguments(name);
  const std::string_view stem = detail::unqualified(name);
  const LibraryClass* const known = std::ranges::find(library_classes, stem, &LibraryClass::name);
  if (known == std::end(library_classes) || name.size() > longest) return "";
  const bool is_cuda = whole == str_format("cuda::std::{}", stem);
  if (!is_cuda && !(known->is_in_std && whole == str_format("std::{}", stem))) return "";
  // These would not be trivially copyable.
  const bool has_pair_of_halves = has_part(name, "__half2") || has_part(name, "__nv_bfloat162") ||
                                  has_part(name, "complex<__half") ||
                                  has_part(name, "complex<__nv_bfloat16");
  if (has_pair_of_halves && !known->is_view) return "";

  std::vector<std::string_view> given = detail::template_arguments(name);
  if (stem == "span" && given.size() == 2 && given.back() == dynamic_extent) given.pop_back();
  std::vector<std::string> arguments;
  for (const std::string_view argument : given) {
    if (arguments
            .emplace_back(template_argument(argument, type, known->is_view ? Use::pointee : use))
            .empty())
      return "";
  }
  headers_.insert(str_format("{}{}", is_cuda ? "cuda/std/" : "", known->header));
  return str_format("::{}{}", whole,
                    whole == name ? "" : str_format("<{}>", detail::join(arguments, ", ")));
}

}  // namespace gantry::program
