// The rules are those that cuda.h states for cuTensorMapEncodeTiled, and two more that the driver
// enforces: a box fits in shared memory, and its rows are multiples of 16 bytes even if
// interleaved.

#include <algorithm>

#include <gantry/driver/tensor_map.hpp>

#include "abi/spelling.hpp"
#include "check/number_types.hpp"
#include "detail/format.hpp"
#include "driver/operation.hpp"

namespace gantry::detail {
namespace {

constexpr std::size_t highest_rank = 5;

CUtensorMapDataType tensor_data_type(const Type& element, std::size_t size) {
  const auto narrow = narrow_float(spelling(element));
  if (narrow == NumberType{"f16", 1, 2}) return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  if (narrow == NumberType{"bf16", 1, 2}) return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  if (element.kind == Kind::floating)
    return size == 4 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
  // Whatever else has no type of its own, such as fp8, is copied as an integer of its size.
  const bool is_signed = element.kind == Kind::signed_integer;
  if (size == 8) return is_signed ? CU_TENSOR_MAP_DATA_TYPE_INT64 : CU_TENSOR_MAP_DATA_TYPE_UINT64;
  if (size == 4) return is_signed ? CU_TENSOR_MAP_DATA_TYPE_INT32 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  return size == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT8;
}

/// The options with nothing omitted, and the rules that they must keep.
class TensorLayout {
 public:
  TensorLayout(const Region& memory, const TensorMapOptions& given, Where where)
      : options(given), memory_(memory), where_(where) {
    if (options.sizes.empty()) take_sizes_from_memory();
    check_sizes();
    if (options.stride_bytes.empty()) derive_strides();
    if (options.element_strides.empty()) options.element_strides.resize(rank(), 1);
    check_strides();
    check_box();
    check_swizzle();
    check_extent();
  }

  [[nodiscard]] std::size_t rank() const { return options.sizes.size(); }

  /// The driver rounds each dimension down, though a copy rounds it up.
  [[nodiscard]] std::uint64_t box_bytes() const {
    std::uint64_t bytes = memory_.element_size;
    for (std::size_t i = 0; i < rank(); ++i) bytes *= options.box[i] / options.element_strides[i];
    return bytes;
  }

  [[noreturn]] void refuse(std::string_view rule) const {
    throw ArgumentError(str_format("making a tensor map: {}", rule), where_);
  }

  TensorMapOptions options;

 private:
  [[nodiscard]] bool is_pitched() const { return memory_.pitch != 0; }
  [[nodiscard]] bool is_interleaved() const {
    return options.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE;
  }
  [[nodiscard]] unsigned alignment() const {
    return options.interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
  }

  void take_sizes_from_memory() {
    options.sizes.push_back(memory_.width);
    if (is_pitched()) options.sizes.push_back(memory_.rows);
    if (is_pitched() && (memory_.slices != 1 || options.box.size() > 2))
      options.sizes.push_back(memory_.slices);
  }

  /// One that is too large is refused before any that overflows from it.
  void derive_strides() {
    std::uint64_t stride = memory_.element_size;
    for (std::size_t i = 1; i < rank(); ++i) {
      if (is_pitched() && i == 1) {
        stride = memory_.pitch;
      } else if (is_pitched() && i == 2 && memory_.slices > 1) {
        stride *= memory_.slice_rows;
      } else {
        stride = std::min<std::uint64_t>(stride, UINT64_MAX / options.sizes[i - 1]) *
                 options.sizes[i - 1];
      }
      options.stride_bytes.push_back(stride);
    }
  }

  void require_length(const char* list, std::size_t length, std::size_t wanted) const {
    if (length != wanted)
      refuse(str_format("`{}` has {}, but a tensor of {} takes {}", list, counted(length, "number"),
                        counted(rank(), "dimension"), wanted));
  }

  void require_range(const char* list, std::size_t i, std::uint64_t value,
                     std::uint64_t highest) const {
    if (value == 0 || value > highest)
      refuse(str_format("{}[{}] is {}, but must be from 1 to {}", list, i, value, highest));
  }

  void check_sizes() const {
    if (rank() > highest_rank)
      refuse(str_format("it has {} dimensions, but may have at most {}", rank(), highest_rank));
    if (is_interleaved() && rank() < 3)
      refuse(
          str_format("an interleaved tensor has at least 3 dimensions, and this has {}", rank()));
    for (std::size_t i = 0; i < rank(); ++i)
      require_range("sizes", i, options.sizes[i], std::uint64_t{1} << 32U);
  }

  void check_strides() const {
    if (memory_.address % alignment() != 0)
      refuse(str_format("the memory starts at {:#x}, but must be aligned to {} bytes",
                        memory_.address, alignment()));
    require_length("stride_bytes", options.stride_bytes.size(), rank() - 1);
    for (std::size_t i = 1; i < rank(); ++i) {
      const std::uint64_t stride = options.stride_bytes[i - 1];
      if (stride >= std::uint64_t{1} << 40U)
        refuse(str_format("the stride of dimension {} is {} bytes, but must be below 2^40", i,
                          stride));
      if (stride % alignment() != 0)
        refuse(str_format(
            "the stride of dimension {} is {} bytes, but must be a multiple of {}; pad it, as "
            "a PitchedBuffer does",
            i, stride, alignment()));
    }
  }

  void check_box() const {
    require_length("box", options.box.size(), rank());
    require_length("element_strides", options.element_strides.size(), rank());
    for (std::size_t i = 0; i < rank(); ++i) {
      require_range("box", i, options.box[i], 256);
      require_range("element_strides", i, options.element_strides[i], 8);
    }
    if (box_row_bytes() % 16 != 0)
      refuse(str_format("a row of the box has {} bytes, but must have a multiple of 16",
                        box_row_bytes()));
  }

  [[nodiscard]] std::size_t box_row_bytes() const { return options.box[0] * memory_.element_size; }

  void check_swizzle() const {
    if (options.interleave == CU_TENSOR_MAP_INTERLEAVE_32B &&
        options.swizzle != CU_TENSOR_MAP_SWIZZLE_32B)
      refuse("an interleave of 32 bytes takes the swizzle of 32 bytes");
    if (is_interleaved() || options.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE) return;
    std::size_t span = 128;
    if (options.swizzle == CU_TENSOR_MAP_SWIZZLE_64B) span = 64;
    if (options.swizzle == CU_TENSOR_MAP_SWIZZLE_32B) span = 32;
    if (box_row_bytes() > span)
      refuse(str_format("a row of the box has {} bytes, but may have at most the swizzle's {}",
                        box_row_bytes(), span));
  }

  /// The driver does not know where the memory ends.
  void check_extent() const {
    const std::uint64_t available = bytes_spanned(&memory_);
    std::uint64_t reached = options.sizes[0] * memory_.element_size;
    bool fits = reached <= available;
    for (std::size_t i = 1; fits && i < rank(); ++i) {
      const std::uint64_t stride = options.stride_bytes[i - 1];
      fits = stride == 0 || options.sizes[i] - 1 <= (available - reached) / stride;
      reached += (options.sizes[i] - 1) * stride;
    }
    if (!fits)
      refuse(str_format("the tensor reaches past the {} of {}",
                        counted(static_cast<std::size_t>(available), "byte"), memory_.name));
  }

  const Region& memory_;
  Where where_;
};

}  // namespace

void encode_tensor_map(CUtensorMap& map, const Region& memory, const Type& element,
                       const TensorMapOptions& options, Where where) {
  const TensorLayout layout{memory, options, where};
  const CUtensorMapDataType type = tensor_data_type(element, memory.element_size);
  if (options.fill_with_nan && type < CU_TENSOR_MAP_DATA_TYPE_FLOAT16)
    layout.refuse(
        str_format("only a floating type can be filled with NaN, and {} is copied as an integer",
                   spelling(element)));
  const Operation call{*memory.context, "making a tensor map", {}, where};
  if (call.context.arch.number < 90)
    layout.refuse(str_format("it takes a GPU of sm_90 or later, and {} is {}",
                             call.context.device_text, call.context.arch.name()));
  const std::size_t shared_bytes = call.context.limits.multiprocessor_shared_bytes;
  if (layout.box_bytes() > shared_bytes)
    layout.refuse(str_format(
        "the box has {} bytes, but must fit in a multiprocessor's {} bytes of shared memory",
        layout.box_bytes(), shared_bytes));

  // The driver wants an array of strides even where one dimension leaves it empty.
  cuuint64_t sizes[highest_rank] = {};
  cuuint64_t strides[highest_rank] = {};
  std::ranges::copy(layout.options.sizes, sizes);
  std::ranges::copy(layout.options.stride_bytes, strides);
  call(call.api.cuTensorMapEncodeTiled, &map, type, static_cast<cuuint32_t>(layout.rank()),
       DevicePtr<void>{memory.address}.native(), sizes, strides, layout.options.box.data(),
       layout.options.element_strides.data(), options.interleave, options.swizzle,
       options.l2_promotion,
       options.fill_with_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                             : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

}  // namespace gantry::detail
