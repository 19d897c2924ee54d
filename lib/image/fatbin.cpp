// NVIDIA does not document this format. The tests hold this reader to fatbinary's output.

#include "image/fatbin.hpp"

#include <lz4.h>
#include <zstd.h>

#include "image/bytes.hpp"

namespace gantry::detail {
namespace {

constexpr std::uint64_t largest_entry = std::uint64_t{1} << 30U;

namespace flag {
constexpr std::uint64_t is_64_bit = 0x1;
constexpr std::uint64_t lz4 = 0x2000;
constexpr std::uint64_t zstd = 0x8000;
constexpr std::uint64_t architecture_specific = 0x100000;
constexpr std::uint64_t family_specific = 0x200000;
}  // namespace flag

Payload describe_entry(Bytes header, Bytes padded) {
  const auto kind = header.at<std::uint16_t>(0);
  const auto flags = header.at<std::uint64_t>(40);
  const auto has = [&](std::uint64_t mask) { return (flags & mask) != 0; };
  Payload payload{.arch = {.number = header.at<std::uint16_t>(28)},
                  .is_64_bit = has(flag::is_64_bit),
                  .bytes = padded.data()};
  if (kind == 1) payload.format = Format::ptx;
  if (kind == 2) payload.format = Format::cubin;
  if (has(flag::architecture_specific)) payload.arch.suffix = 'a';
  if (has(flag::family_specific)) payload.arch.suffix = 'f';
  if (payload.format != Format::other && has(flag::lz4 | flag::zstd)) {
    payload.packing = has(flag::lz4) ? Payload::Packing::lz4 : Payload::Packing::zstd;
    payload.bytes = padded.part(0, header.at<std::uint32_t>(16), "compressed data").data();
    payload.unpacked_size = header.at<std::uint64_t>(56);
  }
  return payload;
}

}  // namespace

bool is_fatbin(std::string_view bytes) { return bytes.starts_with("\x50\xED\x55\xBA"); }

std::vector<Payload> list_fatbin(std::string_view bytes) {
  std::vector<Payload> payloads;
  while (!bytes.empty()) {
    if (!is_fatbin(bytes)) throw Malformed{"it is corrupt: other data follows the fatbin"};
    const Bytes file{bytes, "the file"};
    const Bytes header = file.part(0, file.at<std::uint16_t>(6), "the fatbin's header");
    const Bytes body = file.part(header.size(), header.at<std::uint64_t>(8), "the fatbin");
    for (std::size_t at = 0; at < body.size();) {
      const Bytes entry = body.part(at, body.at<std::uint32_t>(at + 4), "an entry's header");
      const Bytes padded = body.part(at + entry.size(), entry.at<std::uint64_t>(8), "an entry");
      payloads.push_back(describe_entry(entry, padded));
      at += entry.size() + padded.size();
    }
    const std::size_t next = bytes.find_first_not_of('\0', header.size() + body.size());
    bytes.remove_prefix(next == std::string_view::npos ? bytes.size() : next);
  }
  if (payloads.empty()) throw Malformed{"it is a fatbin with no entries"};
  return payloads;
}

std::string unpack(const Payload& payload) {
  const std::string_view packed = payload.bytes;
  if (payload.packing == Payload::Packing::stored) return std::string(packed);
  if (payload.unpacked_size > largest_entry || packed.size() > largest_entry) {
    throw Malformed{text("an entry claims {} bytes, and the limit is {}", payload.unpacked_size,
                         largest_entry)};
  }
  std::string bytes(static_cast<std::size_t>(payload.unpacked_size), '\0');
  const int size = static_cast<int>(bytes.size());
  const bool whole = payload.packing == Payload::Packing::lz4
                         ? LZ4_decompress_safe(packed.data(), bytes.data(),
                                               static_cast<int>(packed.size()), size) == size
                         : ZSTD_decompress(bytes.data(), bytes.size(), packed.data(),
                                           packed.size()) == bytes.size();
  if (!whole) throw Malformed{"it is corrupt: an entry does not unpack to its stated size"};
  return bytes;
}

}  // namespace gantry::detail
