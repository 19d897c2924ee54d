#include "jit/headers/number_headers.hpp"

#include <cstdint>
#include <limits>

#include "detail/format.hpp"

namespace gantry::detail {
namespace {

/// The host's type, as device code spells it.
template <class T>
constexpr std::string_view host_integer() {
  if (std::is_same_v<T, long>) return "long";
  if (sizeof(T) == 8) return "long long";
  if (sizeof(T) == 4) return "int";
  return sizeof(T) == 2 ? "short" : "char";
}

struct IntegerType {
  std::string_view stem;  ///< "_fast16" for int_fast16_t
  std::string_view spelling;
  std::size_t size;
};

template <class T>
constexpr IntegerType integer_type(std::string_view stem) {
  return {stem, host_integer<T>(), sizeof(T)};
}

constexpr IntegerType integer_types[] = {integer_type<std::int8_t>("8"),
                                         integer_type<std::int16_t>("16"),
                                         integer_type<std::int32_t>("32"),
                                         integer_type<std::int64_t>("64"),
                                         integer_type<std::int_least8_t>("_least8"),
                                         integer_type<std::int_least16_t>("_least16"),
                                         integer_type<std::int_least32_t>("_least32"),
                                         integer_type<std::int_least64_t>("_least64"),
                                         integer_type<std::int_fast8_t>("_fast8"),
                                         integer_type<std::int_fast16_t>("_fast16"),
                                         integer_type<std::int_fast32_t>("_fast32"),
                                         integer_type<std::int_fast64_t>("_fast64"),
                                         integer_type<std::int64_t>("ptr"),
                                         integer_type<std::intmax_t>("max")};

std::string_view literal_suffix(const IntegerType& type) {
  if (type.spelling == "long") return "L";
  return type.size == 8 ? "LL" : "";
}

std::string in_capitals(std::string_view stem) {
  std::string capitals{stem};
  for (char& c : capitals) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return capitals;
}

template <class T>
std::string float_limits(std::string_view prefix, std::string_view suffix) {
  using Limits = std::numeric_limits<T>;
  std::string code;
  for (const auto& [name, value] : {std::pair{"MAX", Limits::max()},
                                    {"MIN", Limits::min()},
                                    {"EPSILON", Limits::epsilon()},
                                    {"TRUE_MIN", Limits::denorm_min()}})
    code +=
        str_format("#define {}_{} {:.20e}{}\n", prefix, name, static_cast<double>(value), suffix);
  for (const auto& [name, value] : {std::pair{"MANT_DIG", Limits::digits},
                                    {"DIG", Limits::digits10},
                                    {"DECIMAL_DIG", Limits::max_digits10},
                                    {"MIN_EXP", Limits::min_exponent},
                                    {"MAX_EXP", Limits::max_exponent},
                                    {"MIN_10_EXP", Limits::min_exponent10},
                                    {"MAX_10_EXP", Limits::max_exponent10}})
    code += str_format("#define {}_{} ({})\n", prefix, name, value);
  return code;
}

}  // namespace

std::string_view host_int64() { return host_integer<std::int64_t>(); }

std::string integer_using_declarations() {
  std::string names;
  for (const IntegerType& type : integer_types)
    names += str_format("using ::int{0}_t; using ::uint{0}_t;\n", type.stem);
  return names;
}

std::string stdint_text() {
  std::string code;
  for (const IntegerType& type : integer_types) {
    const std::uint64_t largest = UINT64_MAX >> (64 - (8 * type.size));
    const std::string_view suffix = literal_suffix(type);
    const std::string unsigned_suffix = str_format("{}{}", type.size >= 4 ? "U" : "", suffix);
    code += str_format("typedef signed {1} int{0}_t;\ntypedef unsigned {1} uint{0}_t;\n", type.stem,
                       type.size == 8 ? "__GANTRY_64_BITS" : type.spelling);
    code += str_format(
        "#define INT{0}_MAX {1}{2}\n#define INT{0}_MIN (-{1}{2} - 1)\n#define UINT{0}_MAX {3}{4}\n",
        in_capitals(type.stem), largest / 2, suffix, largest, unsigned_suffix);
    if (type.stem.starts_with('_') || type.stem == "ptr") continue;
    const auto pasted = [](std::string_view end) {
      return end.empty() ? "x" : str_format("x##{}", end);
    };
    code += str_format("#define INT{0}_C(x) {1}\n#define UINT{0}_C(x) {2}\n",
                       in_capitals(type.stem), pasted(suffix), pasted(unsigned_suffix));
  }
  code +=
      "#define SIZE_MAX UINTPTR_MAX\n#define PTRDIFF_MAX INTPTR_MAX\n#define PTRDIFF_MIN "
      "INTPTR_MIN\n";
  return code + str_format("namespace std {{\n{}}}\n", integer_using_declarations());
}

std::string inttypes_text() {
  std::string code = "#include <stdint.h>\n";
  for (const IntegerType& type : integer_types) {
    const std::string_view length = type.spelling == "long long" ? "ll" : "l";
    for (const char conversion : std::string_view{"diouxX"}) {
      code += str_format("#define PRI{0}{1} \"{2}{0}\"\n", conversion,
                         in_capitals(type.stem.substr(type.stem.starts_with('_') ? 1 : 0)),
                         type.size == 8 ? length : "");
    }
  }
  return code;
}

std::string float_text() {
  return "#define FLT_RADIX 2\n" + float_limits<float>("FLT", "F") +
         float_limits<double>("DBL", "");
}

}  // namespace gantry::detail
