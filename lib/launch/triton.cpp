#include <algorithm>
#include <bit>
#include <cstring>

#include <gantry/launch/triton.hpp>

#include "abi/spelling.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

/// An integer or an address. Both sides are little-endian, so a narrow one is the low bytes.
std::uint64_t bits_of_argument(const TritonArguments& arguments, std::size_t index) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, arguments.values[index],
              std::min(sizeof bits, arguments.signature[index]->size));
  return bits;
}

void require_multiples(std::string_view name, const TritonMetadata& metadata,
                       const TritonArguments& arguments, Where where) {
  for (std::size_t i = 0; i < metadata.divisibility.size(); ++i) {
    const unsigned divisor = metadata.divisibility[i];
    if ((bits_of_argument(arguments, i) & (divisor - 1)) == 0) continue;
    throw ArgumentError(
        str_format(
            "{}: argument {} is not {} {}, as Triton assumed when it compiled the kernel", name, i,
            arguments.signature[i]->kind == Kind::pointer ? "at an address that is a multiple of"
                                                          : "a multiple of",
            divisor),
        where);
  }
}

void require_scratch(std::string_view name, std::size_t needed, const TritonArguments& arguments,
                     Where where) {
  if (needed == 0) return;
  const std::size_t last = arguments.signature.size() - 1;
  const std::size_t given = bits_of_argument(arguments, last) == 0 ? 0 : arguments.extents[last];
  if (given < needed) {
    throw ArgumentError(
        str_format("{}: this grid needs {} of scratch memory, and argument {} has {}", name,
                   counted(needed, "byte"), last, given),
        where);
  }
}

}  // namespace

Binding bind_triton(const Function& function, std::span<const Signature> signatures,
                    const TritonMetadata& metadata, Where where) {
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds)
      throw ArgumentError(str_format("{}: its Triton metadata {}", function.name(), fault), where);
  };
  const Signature own = signatures.front();
  require(metadata.unused_pointers < signatures.size(), "has more than 2 unused pointers");
  require(metadata.divisibility.size() <= own.size(),
          "has the divisibility of more parameters than the signature has");
  require(std::ranges::all_of(metadata.divisibility,
                              [](unsigned divisor) { return std::has_single_bit(divisor); }),
          "has a divisibility that is no power of two");
  require(metadata.scratch_bytes == 0 || (!own.empty() && own.back()->kind == Kind::pointer),
          "asks for scratch memory, and the signature does not end in a pointer");
  return bind(function, signatures[metadata.unused_pointers], where);
}

std::size_t triton_scratch_bytes(const TritonMetadata& metadata, const Dim3& grid, Where where) {
  std::size_t bytes = metadata.scratch_bytes;
  const Dim3& cluster = metadata.cluster;
  for (const unsigned factor : {grid.x, grid.y, grid.z, cluster.x, cluster.y, cluster.z}) {
    if (factor != 0 && bytes > SIZE_MAX / factor)
      throw ArgumentError("the grid needs more scratch memory than can be addressed", where);
    bytes *= factor;
  }
  return bytes;
}

void launch_triton(const Function& function, const TritonMetadata& metadata, const QueueRef& queue,
                   const Dim3& grid, const TritonArguments& arguments, Where where) {
  constexpr std::uint64_t warp_size = 32;
  const FunctionState& state = Access::state(function).require("kernel", where);
  require_multiples(function.name(), metadata, arguments, where);
  require_scratch(function.name(), triton_scratch_bytes(metadata, grid, where), arguments, where);
  const Dim3& cluster = metadata.cluster;
  const LaunchConfig config{
      .grid = {std::uint64_t{grid.x} * cluster.x, std::uint64_t{grid.y} * cluster.y,
               std::uint64_t{grid.z} * cluster.z, where},
      .block = {warp_size * metadata.warps, 1, 1, where},
      .shared_bytes = metadata.shared_bytes,
      .cluster = cluster == Dim3{} ? Dim3{0U, 0U, 0U} : cluster,
      .cooperative = metadata.cooperative,
      .programmatic = metadata.programmatic};
  launch(state, queue, config, arguments.values, arguments.extents, where);
}

}  // namespace gantry::detail
