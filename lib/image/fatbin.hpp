#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gantry/image/contents.hpp>

namespace gantry::detail {

/// An entry as it lies in its container: what is known without unpacking it.
struct Payload {
  enum class Packing : std::uint8_t { stored, lz4, zstd };

  struct Range {
    std::uint64_t offset;
    std::uint64_t size;
  };

  Format format = Format::other;
  Arch arch = {};
  bool is_64_bit = true;
  bool is_lto = false;
  bool relocatable = false;  ///< a host binary keeps it as input for the device linker
  Packing packing = Packing::stored;
  std::string_view bytes = {};
  std::uint64_t unpacked_size = 0;
  /// Its share of the unpacked bytes, if `--concat` compressed it together with other entries.
  std::optional<Range> share = {};
  /// Counts from 0. The entries of one fatbin are builds of the same source.
  std::size_t fatbin = 0;
  std::string_view member = {};  ///< of an archive
  std::uint32_t version = 0;     ///< of its format: the major number, then 16 bits of minor
  bool is_stored = true;         ///< not compressed, which `packing` does not tell of LTO IR
};

inline std::size_t next_fatbin(const std::vector<Payload>& payloads) {
  return payloads.empty() ? 0 : payloads.back().fatbin + 1;
}

bool is_fatbin(std::string_view bytes);

/// Appends the entries of fatbins laid end to end. Throws `Malformed`, as `unpack` does.
void list_fatbins(std::string_view bytes, std::vector<Payload>& payloads);

/// Appends the entries of the well-formed fatbins that lie among other data.
void find_fatbins(std::string_view data, std::vector<Payload>& payloads);

/// One fatbin with these entries, of which only the kind, architecture, version and bytes are read.
/// They are not compressed.
std::string make_fatbin(const std::vector<Payload>& entries);

/// Replaces `code`, whose memory it uses again.
void unpack(const Payload& payload, std::string& code);

}  // namespace gantry::detail
