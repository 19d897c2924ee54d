#pragma once

#include <cstdint>

#include "driver/api.hpp"

namespace gantry::detail {

/// What the driver knows of the allocation that an address lies in.
struct PointerInfo {
  /// No other allocation ever has it. It is 0 for pageable or freed memory.
  unsigned long long buffer_id = 0;
  bool is_pinned = false;
};

inline PointerInfo pointer_info(const Api& api, std::uint64_t address) noexcept {
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_BUFFER_ID,
                                      CU_POINTER_ATTRIBUTE_MEMORY_TYPE};
  unsigned long long id = 0;
  unsigned type = 0;
  void* values[] = {&id, &type};
  if (api.cuPointerGetAttributes(2, attributes, values, address) != CUDA_SUCCESS || type == 0)
    return {};
  return {id, type == CU_MEMORYTYPE_HOST};
}

/// Whether a kernel of the current context may store to the address.
inline bool kernels_can_write(const Api& api, std::uint64_t address) noexcept {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_ACCESS_FLAGS;
  unsigned flags = 0;
  void* value = &flags;
  return api.cuPointerGetAttributes(1, &attribute, &value, address) == CUDA_SUCCESS &&
         flags == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
}

}  // namespace gantry::detail
