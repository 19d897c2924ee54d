#include "check/number_types.hpp"

#include <utility>

#include "check/cxx_text.hpp"

namespace gantry::detail {
namespace {

// clang-format off
constexpr std::pair<std::string_view, NumberType> narrow_floats[] = {
    // CUDA, with its typedefs
    {"__half", {"f16", 1, 2}},              {"__half2", {"f16", 2, 4}},
    {"__half_raw", {"f16", 1, 2}},          {"__half2_raw", {"f16", 2, 4}},
    {"half", {"f16", 1, 2}},                {"half2", {"f16", 2, 4}},
    {"__nv_bfloat16", {"bf16", 1, 2}},      {"__nv_bfloat162", {"bf16", 2, 4}},
    {"__nv_bfloat16_raw", {"bf16", 1, 2}},  {"__nv_bfloat162_raw", {"bf16", 2, 4}},
    {"__nv_fp8_e4m3", {"e4m3", 1, 1}},      {"__nv_fp8_e5m2", {"e5m2", 1, 1}},
    {"__nv_fp8x2_e4m3", {"e4m3", 2, 2}},    {"__nv_fp8x2_e5m2", {"e5m2", 2, 2}},
    {"__nv_fp8x4_e4m3", {"e4m3", 4, 4}},    {"__nv_fp8x4_e5m2", {"e5m2", 4, 4}},
    {"__nv_fp8_e8m0", {"e8m0", 1, 1}},      {"__nv_fp4_e2m1", {"e2m1", 1, 1}},
    {"__nv_fp8x2_e8m0", {"e8m0", 2, 2}},    {"__nv_fp4x2_e2m1", {"e2m1", 2, 1}},
    {"__nv_fp8x4_e8m0", {"e8m0", 4, 4}},    {"__nv_fp4x4_e2m1", {"e2m1", 4, 2}},
    {"__nv_fp6_e2m3", {"e2m3", 1, 1}},      {"__nv_fp6_e3m2", {"e3m2", 1, 1}},
    {"__nv_fp6x2_e2m3", {"e2m3", 2, 2}},    {"__nv_fp6x2_e3m2", {"e3m2", 2, 2}},
    {"__nv_fp6x4_e2m3", {"e2m3", 4, 4}},    {"__nv_fp6x4_e3m2", {"e3m2", 4, 4}},
    // C++, its compilers and Eigen
    {"_Float16", {"f16", 1, 2}},            {"__bf16", {"bf16", 1, 2}},
    {"__fp16", {"f16", 1, 2}},              {"bfloat16", {"bf16", 1, 2}},
    {"float16_t", {"f16", 1, 2}},
    // CUTLASS
    {"half_t", {"f16", 1, 2}},              {"bfloat16_t", {"bf16", 1, 2}},
    {"float_e4m3_t", {"e4m3", 1, 1}},       {"float_e5m2_t", {"e5m2", 1, 1}},
    {"float_ue4m3_t", {"ue4m3", 1, 1}},     {"float_ue8m0_t", {"e8m0", 1, 1}},
    {"float_e2m3_t", {"e2m3", 1, 1}},       {"float_e3m2_t", {"e3m2", 1, 1}},
    {"float_e2m1_t", {"e2m1", 1, 1}},
    // PyTorch
    {"Half", {"f16", 1, 2}},                {"BFloat16", {"bf16", 1, 2}},
    {"Float8_e4m3fn", {"e4m3", 1, 1}},      {"Float8_e4m3fnuz", {"e4m3fnuz", 1, 1}},
    {"Float8_e5m2", {"e5m2", 1, 1}},        {"Float8_e5m2fnuz", {"e5m2fnuz", 1, 1}},
    {"Float8_e8m0fnu", {"e8m0", 1, 1}},     {"Float4_e2m1fn_x2", {"e2m1", 2, 1}}};

/// `long` follows the ABI, so its vectors are left to be compared as any other class is.
constexpr std::pair<std::string_view, std::size_t> vector_elements[] = {
    {"char", 1}, {"uchar", 1}, {"short", 2}, {"ushort", 2}, {"int", 4}, {"uint", 4},
    {"longlong", 8}, {"ulonglong", 8}, {"float", 4}, {"double", 8}};
// clang-format on

}  // namespace

std::optional<NumberType> narrow_float(std::string_view name) {
  if (name.ends_with('>')) return std::nullopt;
  const std::string_view own = unqualified(name);
  for (const auto& [known, type] : narrow_floats) {
    if (known == own) return type;
  }
  return std::nullopt;
}

std::optional<NumberType> cuda_vector(std::string_view name) {
  if (name.ends_with("4_16a") || name.ends_with("4_32a")) name.remove_suffix(4);
  if (name.empty() || name.back() < '1' || name.back() > '4') return std::nullopt;
  const auto lanes = static_cast<std::size_t>(name.back() - '0');
  name.remove_suffix(1);
  for (const auto& [element, size] : vector_elements) {
    if (element == name) return NumberType{element, lanes, lanes * size};
  }
  return std::nullopt;
}

std::optional<NumberType> number_type(std::string_view name) {
  const auto narrow = narrow_float(name);
  return narrow ? narrow : cuda_vector(name);
}

}  // namespace gantry::detail
