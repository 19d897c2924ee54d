#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <gantry/abi/pack.hpp>

#include "abi/parameter_space.hpp"

namespace gantry::detail {

struct PackedState {
  Abi abi;
  Signature signature;
  Placement placement;
  std::vector<std::byte> bytes;
};

/// Packs at offsets that a kernel dictates. Without a placement they follow from the signature.
PackedArguments pack_at(const Placement* placement, Abi abi, Signature signature,
                        const void* const* values, std::string_view kernel, Where where);

}  // namespace gantry::detail
