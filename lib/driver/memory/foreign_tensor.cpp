#include <algorithm>
#include <span>

#include <gantry/driver/foreign_tensor.hpp>

#include "abi/spelling.hpp"
#include "check/cxx_text.hpp"
#include "check/number_types.hpp"
#include "detail/format.hpp"
#include "driver/memory/transfer.hpp"

namespace gantry::detail {
namespace {

// These are DLPack's numbers: a `DLDataTypeCode` is an index here.
// clang-format off
constexpr std::string_view dtype_families[] = {
    "int", "uint", "float", "handle", "bfloat", "complex", "bool",
    "e3m4", "e4m3ieee", "e4m3b11fnuz", "e4m3", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0",
    "e2m3", "e3m2", "e2m1"};
// clang-format on
constexpr unsigned first_narrow_code = 7;
constexpr int on_cpu = 1;
constexpr int on_cuda = 2;
constexpr int in_pinned_memory = 3;
constexpr int in_managed_memory = 13;

std::string with_lanes(std::string name, std::size_t lanes) {
  if (lanes != 1) name += str_format("x{}", lanes);
  return name;
}

/// "float32", "bfloat16", "e4m3", "int8x4".
std::string dtype_of(const ForeignTensor& tensor) {
  if (tensor.type_code >= std::size(dtype_families))
    return str_format("of type code {}", tensor.type_code);
  std::string name{dtype_families[tensor.type_code]};
  if (tensor.type_code < first_narrow_code) name += str_format("{}", tensor.bits);
  return with_lanes(name, tensor.lanes);
}

/// The dtypes that a host type may stand for.
std::vector<std::string> dtypes_for(const Type& element, std::size_t size) {
  const std::string name = spelling(element);
  const auto sized = [&](std::string_view family) { return str_format("{}{}", family, size * 8); };
  if (const auto narrow = narrow_float(name)) {
    std::string format{narrow->format};
    if (format == "f16") format = "float16";
    if (format == "bf16") format = "bfloat16";
    return {with_lanes(format, narrow->lanes)};
  }
  if (name == "char") return {"int8", "uint8"};
  // Before DLPack 0.8, a bool was sent as a byte.
  if (element.kind == Kind::boolean) return {"bool8", "uint8"};
  if (element.kind == Kind::signed_integer) return {sized("int")};
  if (element.kind == Kind::unsigned_integer) return {sized("uint")};
  if (element.kind == Kind::floating) return {sized("float")};
  if (name == "float2" || name == "double2" || unqualified(name) == "complex")
    return {sized("complex")};
  return {};
}

void require_device(const ContextState& context, const ForeignTensor& tensor, Where where) {
  if (tensor.device_type == in_pinned_memory || tensor.device_type == in_managed_memory) return;
  if (tensor.device_type == on_cpu)
    throw ArgumentError("the tensor is on the CPU, and not on a GPU", where);
  if (tensor.device_type != on_cuda)
    throw ArgumentError(str_format("the tensor is on a device of DLPack type {}, which is not CUDA",
                                   tensor.device_type),
                        where);
  if (tensor.device != context.device.ordinal())
    throw ArgumentError(str_format("the tensor is on device {}, but the context is on {}",
                                   tensor.device, context.device_text),
                        where);
}

/// The number of elements. Throws unless they follow each other in row-major order.
std::size_t contiguous_count(const ForeignTensor& tensor, Where where) {
  if (tensor.rank < 0 || (tensor.rank > 0 && tensor.shape == nullptr))
    throw ArgumentError("the tensor has no shape", where);
  const std::span shape{tensor.shape, static_cast<std::size_t>(tensor.rank)};
  if (std::ranges::count(shape, 0) != 0) return 0;
  std::size_t count = 1;
  for (std::size_t i = shape.size(); i-- > 0;) {
    // The stride of a dimension of size 1 is never used, and frameworks put anything there.
    if (tensor.strides != nullptr && shape[i] != 1 &&
        tensor.strides[i] != static_cast<std::int64_t>(count)) {
      throw ArgumentError(
          str_format("the tensor is not contiguous: dimension {} has the stride {}, and not {}", i,
                     tensor.strides[i], count),
          where);
    }
    count = checked_product(count, static_cast<std::size_t>(shape[i]), where);
  }
  return count;
}

}  // namespace

Region region_of(const Context& context, const ForeignTensor& tensor, const Type& element,
                 std::size_t size, std::size_t alignment, Where where) {
  const ContextState& state = state_of(context, where);
  require_device(state, tensor, where);
  const std::vector<std::string> accepted = dtypes_for(element, size);
  if (std::ranges::count(accepted, dtype_of(tensor)) == 0) {
    throw ArgumentError(
        str_format("the tensor's elements are {}, which {} is not{}", dtype_of(tensor),
                   spelling(element),
                   accepted.empty() ? "; view it as its own type, and then call as<T>()" : ""),
        where);
  }
  const std::size_t count = contiguous_count(tensor, where);
  checked_product(count, size, where);
  if (tensor.address % alignment != 0) {
    throw ArgumentError(str_format("the tensor starts at {:#x}, but {} is aligned to {} bytes",
                                   tensor.address, spelling(element), alignment),
                        where);
  }
  return {.context = &state,
          .address = tensor.address,
          .element_size = size,
          .width = count,
          .name = "the tensor"};
}

}  // namespace gantry::detail
