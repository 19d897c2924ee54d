#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <gantry/image/contents.hpp>

namespace gantry::detail {

/// An entry as it lies in its container: what is known without unpacking it.
struct Payload {
  enum class Packing : std::uint8_t { stored, lz4, zstd };

  Format format = Format::other;
  Arch arch = {};
  bool is_64_bit = true;
  Packing packing = Packing::stored;
  std::string_view bytes = {};
  std::uint64_t unpacked_size = 0;
};

bool is_fatbin(std::string_view bytes);

/// The entries of one or more fatbins laid end to end. Throws `Malformed`, as `unpack` does.
std::vector<Payload> list_fatbin(std::string_view bytes);

std::string unpack(const Payload& payload);

}  // namespace gantry::detail
