#include "triton/triton_ir.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "detail/format.hpp"

namespace gantry::program {
namespace {

constexpr std::pair<std::string_view, std::string_view> element_types[] = {
    {"i1", "bool"},
    {"i8", "int8_t"},
    {"i16", "int16_t"},
    {"i32", "int32_t"},
    {"i64", "int64_t"},
    {"f16", "__half"},
    {"bf16", "__nv_bfloat16"},
    {"f32", "float"},
    {"f64", "double"},
    {"f8E4M3FN", "__nv_fp8_e4m3"},
    {"f8E5M2", "__nv_fp8_e5m2"}};

/// What follows the first `marker`; empty if there is none.
std::string_view text_after(std::string_view whole, std::string_view marker) {
  const std::size_t at = whole.find(marker);
  return at == std::string_view::npos ? "" : whole.substr(at + marker.size());
}

/// Reads `%x: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("x"(#loc))`.
TritonParameter triton_parameter(std::string_view declaration) {
  declaration = declaration.substr(0, declaration.find(" loc("));
  TritonParameter parameter;
  const std::string_view name = text_after(declaration.substr(0, declaration.find(':')), "%");
  const bool is_numbered =
      name.starts_with("arg") && name.find_first_not_of("0123456789", 3) == std::string_view::npos;
  if (!is_numbered) parameter.name = detail::printable(name);

  std::string_view type = text_after(declaration, ": ");
  if (type.starts_with("!tt.tensordesc") || !text_after(type, "tt.nv_tma_desc").empty()) {
    parameter.type = "CUtensorMap";
    return parameter;
  }
  parameter.is_pointer = type.starts_with("!tt.ptr<");
  if (parameter.is_pointer) type = text_after(type, "<");
  type = type.substr(0, type.find_first_of(",> "));
  for (const auto& [theirs, ours] : element_types) {
    if (type == theirs) parameter.type = ours;
  }
  const std::string_view number = text_after(declaration, "tt.divisibility = ");
  unsigned divisor = 0;
  std::from_chars(number.data(), number.data() + number.size(), divisor);
  if (std::has_single_bit(divisor)) parameter.divisibility = divisor;
  return parameter;
}

}  // namespace

std::optional<std::vector<TritonParameter>> read_triton_parameters(std::string_view ir,
                                                                   std::string_view kernel) {
  const std::string_view list = text_after(ir, detail::str_format("tt.func public @{}(", kernel));
  std::vector<TritonParameter> parameters;
  std::size_t start = 0;
  std::ptrdiff_t depth = 0;
  bool is_quoted = false;  // A location may quote any path, with its own quotes in hexadecimal.
  for (std::size_t i = 0; i < list.size(); ++i) {
    const char c = list[i];
    is_quoted = is_quoted != (c == '"');
    if (is_quoted) continue;
    if (depth == 0 && (c == ',' || c == ')')) {
      if (i != 0) parameters.push_back(triton_parameter(list.substr(start, i - start)));
      if (c == ')') return parameters;
      start = i + 1;
    }
    depth += int{c == '(' || c == '<' || c == '{' || c == '['} -
             int{c == ')' || c == '>' || c == '}' || c == ']'};
  }
  return std::nullopt;
}

}  // namespace gantry::program
