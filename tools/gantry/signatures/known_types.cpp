#include "signatures/known_types.hpp"

#include <algorithm>

#include "check/cxx_text.hpp"
#include "check/type_names.hpp"

namespace gantry::program {
namespace {

using detail::Kind;
using detail::Type;
using detail::TypeStore;
using detail::Width;

constexpr struct Integer {
  std::string_view name;
  Kind kind;
  std::size_t size;
  Width width = Width::fixed;
} integers[] = {{"int8_t", Kind::signed_integer, 1},
                {"uint8_t", Kind::unsigned_integer, 1},
                {"int16_t", Kind::signed_integer, 2},
                {"uint16_t", Kind::unsigned_integer, 2},
                {"int32_t", Kind::signed_integer, 4},
                {"uint32_t", Kind::unsigned_integer, 4},
                {"int64_t", Kind::signed_integer, 8},
                {"uint64_t", Kind::unsigned_integer, 8},
                {"size_t", Kind::unsigned_integer, 8, Width::address},
                {"DeviceSize", Kind::unsigned_integer, 8, Width::address},
                {"uintptr_t", Kind::unsigned_integer, 8, Width::address},
                {"ptrdiff_t", Kind::signed_integer, 8, Width::address},
                {"intptr_t", Kind::signed_integer, 8, Width::address},
                {"ssize_t", Kind::signed_integer, 8, Width::address},
                {"cudaTextureObject_t", Kind::unsigned_integer, 8},
                {"CUtexObject", Kind::unsigned_integer, 8},
                {"cudaSurfaceObject_t", Kind::unsigned_integer, 8},
                {"CUsurfObject", Kind::unsigned_integer, 8},
                {"TextureHandle", Kind::unsigned_integer, 8},
                {"SurfaceHandle", Kind::unsigned_integer, 8}};

constexpr struct {
  std::string_view name;
  std::size_t size;
  std::string_view header;
} classes[] = {{"__half", 2, "cuda_fp16.h"},
               {"__half2", 4, "cuda_fp16.h"},
               {"__half_raw", 2, "cuda_fp16.h"},
               {"__half2_raw", 4, "cuda_fp16.h"},
               {"__nv_bfloat16", 2, "cuda_bf16.h"},
               {"__nv_bfloat162", 4, "cuda_bf16.h"},
               {"__nv_bfloat16_raw", 2, "cuda_bf16.h"},
               {"__nv_bfloat162_raw", 4, "cuda_bf16.h"},
               {"__nv_fp8_e4m3", 1, "cuda_fp8.h"},
               {"__nv_fp8x2_e4m3", 2, "cuda_fp8.h"},
               {"__nv_fp8x4_e4m3", 4, "cuda_fp8.h"},
               {"__nv_fp8_e5m2", 1, "cuda_fp8.h"},
               {"__nv_fp8x2_e5m2", 2, "cuda_fp8.h"},
               {"__nv_fp8x4_e5m2", 4, "cuda_fp8.h"},
               {"__nv_fp8_e8m0", 1, "cuda_fp8.h"},
               {"__nv_fp8x2_e8m0", 2, "cuda_fp8.h"},
               {"__nv_fp8x4_e8m0", 4, "cuda_fp8.h"},
               {"__nv_fp6_e2m3", 1, "cuda_fp6.h"},
               {"__nv_fp6x2_e2m3", 2, "cuda_fp6.h"},
               {"__nv_fp6x4_e2m3", 4, "cuda_fp6.h"},
               {"__nv_fp6_e3m2", 1, "cuda_fp6.h"},
               {"__nv_fp6x2_e3m2", 2, "cuda_fp6.h"},
               {"__nv_fp6x4_e3m2", 4, "cuda_fp6.h"},
               {"__nv_fp4_e2m1", 1, "cuda_fp4.h"},
               {"__nv_fp4x2_e2m1", 1, "cuda_fp4.h"},
               {"__nv_fp4x4_e2m1", 2, "cuda_fp4.h"},
               {"CUtensorMap_st", 128, "cuda.h"}};

const Type* vector_type(std::string_view name, TypeStore& store) {
  std::string_view stem = name == "dim3" ? "uint3" : name;
  std::size_t stated_align = 0;
  if (stem.ends_with("4_16a")) stated_align = 16;
  if (stem.ends_with("4_32a")) stated_align = 32;
  if (stated_align != 0) stem.remove_suffix(4);
  if (stem.empty() || stem.back() < '1' || stem.back() > '4') return nullptr;
  const auto count = static_cast<std::size_t>(stem.back() - '0');
  stem.remove_suffix(1);
  constexpr std::string_view elements[] = {"char",     "uchar",     "short", "ushort",
                                           "int",      "uint",      "long",  "ulong",
                                           "longlong", "ulonglong", "float", "double"};
  if (std::ranges::count(elements, stem) == 0) return nullptr;

  const Type& element = *known_type(stem == "char" ? "signed char" : stem, store);
  std::vector<detail::Field> fields;
  fields.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    fields.push_back({&element, i * element.size, std::string_view{"xyzw"}.substr(i, 1)});
  const std::size_t size = count * element.size;
  const std::size_t usual_align = count == 3 ? element.size : std::min<std::size_t>(size, 16);
  const std::size_t align = stated_align != 0 ? stated_align : usual_align;
  return &store.record({.size = size, .align = align, .name = store.keep(std::string(name))},
                       std::move(fields));
}

}  // namespace

const Type* known_type(std::string_view name, TypeStore& store) {
  for (const std::string_view scope : {"cuda::", "std::", "gantry::"}) {
    if (name.starts_with(scope)) name.remove_prefix(scope.size());
  }
  name = name == "byte" ? "unsigned char" : detail::without_typedef(name);
  for (const auto& known : integers) {
    if (known.name != name) continue;
    return &store.add({.kind = known.kind,
                       .width = known.width,
                       .size = known.size,
                       .align = known.size,
                       .name = known.name});
  }
  for (const auto& known : classes) {
    if (known.name == name)
      return &store.add({.size = known.size, .align = known.size, .name = known.name});
  }
  if (name == "CUdeviceptr") return &store.pointer_to(*known_type("void", store), false);

  const detail::SpelledType builtin = detail::parse_type(name);
  if (builtin.kind == Kind::opaque || builtin.base != name) return vector_type(name, store);
  const bool is_long = builtin.size == 0 && builtin.kind != Kind::nothing;
  const std::size_t size = is_long ? 8 : builtin.size;
  return &store.add({.kind = builtin.kind,
                     .width = is_long ? Width::device_long : Width::fixed,
                     .size = size,
                     .align = size,
                     .name = store.keep(builtin.base)});
}

std::string_view builtin_name_of(const Type& integer) {
  if (integer.is_enum || std::ranges::count(integers, integer.name, &Integer::name) == 0)
    return integer.name;
  if (integer.width == Width::address)
    return integer.kind == Kind::signed_integer ? "int64_t" : "size_t";
  const bool is_handle = integer.name.find("int") == std::string_view::npos;
  return is_handle ? "unsigned long long" : integer.name;
}

std::string_view toolkit_header_of(std::string_view name) {
  for (const auto& known : classes) {
    if (known.name == name) return known.header;
  }
  TypeStore store;
  return vector_type(name, store) != nullptr ? "vector_types.h" : "";
}

}  // namespace gantry::program
