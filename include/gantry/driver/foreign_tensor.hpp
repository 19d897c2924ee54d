#pragma once

#include <cstddef>
#include <cstdint>

#include <gantry/abi/type.hpp>
#include <gantry/driver/region.hpp>

namespace gantry::detail {

/// A `DLTensor` in plain types, so that the library needs no DLPack header.
struct ForeignTensor {
  std::uint64_t address;
  int device_type;
  int device;
  unsigned type_code;
  unsigned bits;
  unsigned lanes;
  int rank;
  const std::int64_t* shape;
  const std::int64_t* strides;
};

GANTRY_API Region region_of(const Context& context, const ForeignTensor& tensor,
                            const Type& element, std::size_t size, std::size_t alignment,
                            Where where);

}  // namespace gantry::detail
