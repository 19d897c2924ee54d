#include "check/symbols/numba.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include "abi/parameter_space.hpp"
#include "check/number_types.hpp"

namespace gantry::detail {
namespace {

/// A pointer's name is Numba's own, with its star escaped: `int32_2a`.
constexpr std::string_view star = "_2a";

constexpr std::pair<std::string_view, std::string_view> scalars[] = {
    {"int8", "signed char"}, {"uint8", "unsigned char"},
    {"int16", "short"},      {"uint16", "unsigned short"},
    {"int32", "int"},        {"uint32", "unsigned int"},
    {"int64", "long long"},  {"uint64", "unsigned long long"},
    {"float16", "__half"},   {"half", "__half"},
    {"float32", "float"},    {"float64", "double"},
    {"complex64", "float2"}, {"complex128", "double2"}};

/// The C++ spelling of a value in memory; `void` if there is none.
std::string element_type(std::string_view type) {
  std::string stars;
  for (; type.ends_with(star); type.remove_suffix(star.size())) stars += '*';
  for (const auto& [own, spelling] : scalars) {
    if (own == type) return std::string(spelling) + stars;
  }
  if (type.starts_with("datetime64") || type.starts_with("timedelta64")) return "long long" + stars;
  const bool is_known = parse_type(type).kind != Kind::opaque || narrow_float(type);
  return std::string(is_known ? type : "void") + stars;
}

class Flattener {
 public:
  std::vector<SpelledType> parameters;

  /// False if the parameters for `type` are not known.
  bool add(std::string_view type, int depth = 0) {
    constexpr int deepest = 64;
    if (depth == deepest) return false;
    const std::string_view name = without_template_arguments(type);
    const auto arguments = template_arguments(type);
    if (name == "Array" && arguments.size() == 5) return add_array(arguments);
    if (name == "UniTuple" && arguments.size() == 2) {
      const auto count = count_in(arguments[1]);
      if (count.value_or(0) == 0) return false;
      for (std::size_t i = 0; i < count.value_or(0); ++i) {
        if (!add(arguments[0], depth + 1)) return false;
      }
      return true;
    }
    if (name == "Tuple" && !arguments.empty()) {
      return std::ranges::all_of(arguments, [&](auto member) { return add(member, depth + 1); });
    }
    if (type == "complex64") return repeat("float", 2);
    if (type == "complex128") return repeat("double", 2);
    const std::string spelling = element_type(type);
    return spelling != "void" && repeat(spelling, 1);
  }

 private:
  static std::optional<std::size_t> count_in(std::string_view digits) {
    std::uint16_t count = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, count);
    return error == std::errc{} && stop == end ? std::optional<std::size_t>{count} : std::nullopt;
  }

  /// The owner's two pointers, the count and size of the elements, the data, and then the extent
  /// and the stride of each dimension.
  bool add_array(const std::vector<std::string_view>& arguments) {
    const auto rank = count_in(arguments[1]);
    const std::string data =
        element_type(arguments[0]) + (arguments[3] == "readonly" ? " const*" : "*");
    return rank && repeat("void*", 2) && repeat("long long", 2) && repeat(data, 1) &&
           repeat("long long", 2 * *rank);
  }

  bool repeat(std::string_view spelling, std::size_t count) {
    // No kernel has more parameters than bytes for them.
    if (parameters.size() + count > parameter_limit) return false;
    parameters.insert(parameters.end(), count, parse_type(spelling));
    return true;
  }
};

}  // namespace

bool is_numba_name(std::string_view name) {
  // The first of its two tags counts the functions that the process has compiled: [abi:v1].
  constexpr std::string_view version = "[abi:v";
  const std::size_t tag = name.find(version);
  if (tag == std::string_view::npos) return name.starts_with("cudapy::");
  const std::size_t end = name.find_first_not_of("0123456789", tag + version.size());
  return end != std::string_view::npos && name.substr(end).starts_with("][abi:") &&
         name.find('<') == std::string_view::npos;
}

std::optional<std::vector<SpelledType>> numba_parameters(
    const std::vector<std::string_view>& types) {
  Flattener flattener;
  for (const std::string_view type : types) {
    if (!flattener.add(type)) return std::nullopt;
  }
  return std::move(flattener.parameters);
}

}  // namespace gantry::detail
