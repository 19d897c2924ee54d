#include "signatures/library_types.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include "abi/layout.hpp"
#include "abi/spelling.hpp"
#include "check/cxx_text.hpp"
#include "detail/format.hpp"

namespace gantry::program {
namespace {

using detail::align_up;
using detail::Kind;
using detail::str_format;
using detail::Type;

constexpr std::size_t address_size = 8;

std::optional<std::size_t> count_in(std::string_view digits) {
  std::uint32_t count = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, count);
  return stop == end && error == std::errc{} ? std::optional<std::size_t>{count} : std::nullopt;
}

/// `span` for `cuda::std::span<float>` and for `std::span<float>`.
std::string_view standard_name(std::string_view name) {
  name = detail::without_template_arguments(name);
  for (const std::string_view scope : {"cuda::std::", "std::"}) {
    if (name.starts_with(scope)) return name.substr(scope.size());
  }
  return name;
}

bool is_dynamic(std::string_view extent) {
  return extent == dynamic_extent || standard_name(extent) == "dynamic_extent";
}

/// The arguments of `extents`, which `dextents` and `dims` abbreviate. Empty for anything else.
std::vector<std::string> extents_arguments(std::string_view extents) {
  constexpr std::size_t highest_rank = 64;
  const std::string_view name = standard_name(extents);
  std::vector<std::string_view> given = detail::template_arguments(extents);
  if (name == "extents") return {given.begin(), given.end()};
  if (name == "dims") {
    given.resize(2, "unsigned long");
    std::swap(given[0], given[1]);
  } else if (name != "dextents" || given.size() != 2) {
    return {};
  }
  const std::size_t rank = count_in(given[1]).value_or(SIZE_MAX);
  if (rank > highest_rank) return {};
  std::vector<std::string> arguments(rank + 1, std::string(dynamic_extent));
  arguments[0] = given[0];
  return arguments;
}

/// One template's name and arguments. A class is named with its default arguments, so that it
/// differs from an instance that has others.
class Instance {
 public:
  Instance(std::string_view name, const ArgumentReader& read, detail::TypeStore& store)
      : name_(name),
        template_(detail::without_template_arguments(name)),
        scope_(template_.substr(0, template_.size() - detail::unqualified(name).size())),
        arguments_(detail::template_arguments(name)),
        read_(read),
        store_(store) {}

  const Type* type() {
    const std::string_view name = template_.substr(scope_.size());
    const std::size_t count = arguments_.size();
    if (scope_.empty() || scope_ == "gantry::") {
      if (name == "Untyped" && count == 1) return or_unknown(untyped());
      if (name == "AnyInteger" && count == 1) return or_unknown(any_integer());
    } else if (scope_ == "cuda::std::" || scope_ == "std::") {
      return standard_type(name, count);
    } else if (scope_ == "thrust::" && name == "complex" && count == 1) {
      return or_unknown(complex());
    }
    return nullptr;
  }

 private:
  const Type* standard_type(std::string_view name, std::size_t count) {
    if (name == "span" && (count == 1 || count == 2)) return or_unknown(span());
    if (name == "complex" && count == 1) return or_unknown(complex());
    if (name == "array" && count == 2) return or_unknown(array());
    if (name == "pair" && count == 2) return or_unknown(pair());
    if (name == "mdspan" && (count == 2 || count == 3)) return or_unknown(mdspan());
    return nullptr;
  }

  const Type* or_unknown(const Type* type) {
    return type != nullptr ? type : &store_.add({.name = store_.keep(name_)});
  }

  const Type* opaque(std::string name, std::size_t size, std::size_t align) {
    if (size == 0) return nullptr;
    return &store_.add({.size = size, .align = align, .name = store_.keep(std::move(name))});
  }

  const Type* untyped() {
    const std::size_t size = count_in(arguments_[0]).value_or(0);
    if (size == 0) return nullptr;
    return &store_.add({.is_wildcard = true, .size = size, .name = store_.keep(name_)});
  }

  const Type* any_integer() {
    const std::size_t size = count_in(arguments_[0]).value_or(0);
    if (!std::has_single_bit(size) || size > 8) return nullptr;
    return &store_.add({.kind = Kind::unsigned_integer,
                        .is_wildcard = true,
                        .size = size,
                        .align = size,
                        .name = store_.keep(name_)});
  }

  const Type* span() {
    const bool has_size = arguments_.size() == 1 || is_dynamic(arguments_[1]);
    if (!has_size && !count_in(arguments_[1])) return nullptr;
    return opaque(str_format("{}<{}, {}>", template_, arguments_[0],
                             has_size ? dynamic_extent : arguments_[1]),
                  has_size ? 2 * address_size : address_size, address_size);
  }

  const Type* complex() {
    const Type& part = read_(arguments_[0]);
    if (!std::has_single_bit(part.size)) return nullptr;
    return opaque(name_, 2 * part.size, scope_ == "std::" ? part.align : 2 * part.size);
  }

  const Type* array() {
    const Type& element = read_(arguments_[0]);
    return opaque(name_, element.size * count_in(arguments_[1]).value_or(0), element.align);
  }

  const Type* pair() {
    const Type& first = read_(arguments_[0]);
    const Type& second = read_(arguments_[1]);
    if (first.size == 0 || second.size == 0) return nullptr;
    const std::size_t offset = align_up(first.size, second.align);
    const std::size_t align = std::max(first.align, second.align);
    return &store_.record(
        {.size = align_up(offset + second.size, align), .align = align, .name = store_.keep(name_)},
        {{&first, 0, "first"}, {&second, offset, "second"}});
  }

  /// It holds a pointer, each dynamic extent and, in a strided layout, each stride.
  const Type* mdspan() {
    const std::string_view layout =
        arguments_.size() == 3 ? standard_name(arguments_[2]) : "layout_right";
    const bool is_strided = layout == "layout_stride";
    if (!is_strided && layout != "layout_right" && layout != "layout_left") return nullptr;
    std::vector<std::string> extents = extents_arguments(arguments_[1]);
    if (extents.empty()) return nullptr;
    const Type& index = read_(extents[0]);
    if (!is_integer(index) || index.size > address_size) return nullptr;

    std::size_t indices = is_strided ? extents.size() - 1 : 0;
    for (std::size_t i = 1; i < extents.size(); ++i) {
      if (count_in(extents[i])) continue;
      if (!is_dynamic(extents[i])) return nullptr;
      extents[i] = dynamic_extent;
      ++indices;
    }
    return opaque(str_format("{}<{}, {}extents<{}>, {}{}>", template_, arguments_[0], scope_,
                             detail::join(extents, ", "), scope_, layout),
                  align_up(address_size + (indices * index.size), address_size), address_size);
  }

  std::string name_;
  std::string_view template_;
  std::string_view scope_;
  std::vector<std::string_view> arguments_;
  const ArgumentReader& read_;
  detail::TypeStore& store_;
};

}  // namespace

const Type* library_type(std::string_view name, const ArgumentReader& read,
                         detail::TypeStore& store) {
  return Instance{name, read, store}.type();
}

}  // namespace gantry::program
