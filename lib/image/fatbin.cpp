// NVIDIA does not document this format. The tests hold this reader to fatbinary's output.

#include "image/fatbin.hpp"

#include <algorithm>
#include <cstring>

#include <lz4.h>
#include <zstd.h>

#include "image/bytes.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

constexpr std::uint64_t largest_entry = std::uint64_t{1} << 30U;

/// The mark, version 1, and a header of 16 bytes.
constexpr std::string_view usual_start{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};

/// The kind of an entry in which `--concat` has compressed several as one.
constexpr std::uint16_t concatenated = 0x100;

/// Reading one of those entries unpacks them all. fatbinary puts one there for each architecture.
constexpr std::uint32_t most_concatenated = 64;

namespace flag {
constexpr std::uint64_t is_64_bit = 0x1;
constexpr std::uint64_t is_for_linux = 0x10;
constexpr std::uint64_t lz4 = 0x2000;
constexpr std::uint64_t zstd = 0x8000;
constexpr std::uint64_t architecture_specific = 0x100000;
constexpr std::uint64_t family_specific = 0x200000;
}  // namespace flag

/// What kind of code an entry is, and for which GPU.
Payload describe_code(Bytes header) {
  const auto kind = header.at<std::uint16_t>(0);
  const auto flags = header.at<std::uint64_t>(40);
  const auto has = [&](std::uint64_t mask) { return (flags & mask) != 0; };
  Payload payload{.arch = {.number = header.at<std::uint16_t>(28)},
                  .is_64_bit = has(flag::is_64_bit),
                  .is_lto = kind == 8,
                  .version = header.at<std::uint32_t>(24)};
  if (kind == 1) payload.format = Format::ptx;
  if (kind == 2) payload.format = Format::cubin;
  if (has(flag::architecture_specific)) payload.arch.suffix = 'a';
  if (has(flag::family_specific)) payload.arch.suffix = 'f';
  return payload;
}

/// Notes where the bytes of an entry are, and how they are compressed.
void describe_storage(Bytes header, Bytes padded, Payload& payload) {
  const auto flags = header.at<std::uint64_t>(40);
  payload.bytes = padded.data();
  payload.is_stored = (flags & (flag::lz4 | flag::zstd)) == 0;
  if (payload.format == Format::other || payload.is_stored) return;
  payload.packing = (flags & flag::lz4) != 0 ? Payload::Packing::lz4 : Payload::Packing::zstd;
  payload.bytes = padded.part(0, header.at<std::uint32_t>(16), "compressed data").data();
  payload.unpacked_size = header.at<std::uint64_t>(56);
}

/// A header in a table does not state its length. It ends with the last of its fixed part, its
/// source's name and its options, and each of the last two has a NUL and is padded to 8 bytes.
std::uint64_t length_of_header(Bytes header) {
  const auto end_of_text = [&](std::uint64_t at) {
    const std::uint64_t offset = header.at<std::uint32_t>(at);
    return offset == 0 ? 0 : ((offset + header.at<std::uint32_t>(at + 4)) / 8 * 8) + 8;
  };
  const std::uint64_t options = header.at<std::uint32_t>(20);
  const std::uint64_t fixed = std::max<std::uint64_t>(64, options + 8);
  return std::max({fixed, end_of_text(32), options == 0 ? 0 : end_of_text(options)});
}

/// The header of a concatenated entry ends with a table of the headers of the entries in it. Where
/// another header has its own length, these have the offset of their code in the unpacked bytes.
void list_concatenated(Bytes header, Bytes padded, std::vector<Payload>& payloads) {
  constexpr std::size_t table_start = 8;
  const auto table_at = header.at<std::uint32_t>(20);
  const Bytes table =
      header.part(table_at, header.at<std::uint32_t>(table_at + 4ULL), "a table of entries");
  const auto count = table.at<std::uint32_t>(0);
  if (count > most_concatenated) {
    throw Malformed{
        str_format("{} entries are concatenated, and the limit is {}", count, most_concatenated)};
  }
  std::uint64_t at = table_start;
  for (std::uint32_t i = 0; i < count; ++i) {
    const Bytes rest = table.part(at, table.size() - at, "a table of entries");
    const Bytes own = rest.part(0, length_of_header(rest), "an entry's header");
    Payload payload = describe_code(own);
    describe_storage(header, padded, payload);
    if (payload.is_stored)
      throw Malformed{"it is corrupt: concatenated entries are not compressed"};
    payload.share = {own.at<std::uint32_t>(4), own.at<std::uint64_t>(8)};
    payloads.push_back(payload);
    at += own.size();
  }
  if (at != table.size()) {
    throw Malformed{"it is corrupt: other data follows a table of concatenated entries"};
  }
}

/// Appends the entries of the fatbin at the start of `bytes`, and returns its length.
std::size_t list_fatbin(std::string_view bytes, std::vector<Payload>& payloads) {
  const Bytes file{bytes, "the file"};
  const Bytes header = file.part(0, file.at<std::uint16_t>(6), "the fatbin's header");
  const Bytes body = file.part(header.size(), header.at<std::uint64_t>(8), "the fatbin");
  const std::size_t number = next_fatbin(payloads);
  for (std::size_t at = 0; at < body.size();) {
    const Bytes entry = body.part(at, body.at<std::uint32_t>(at + 4), "an entry's header");
    const Bytes padded = body.part(at + entry.size(), entry.at<std::uint64_t>(8), "an entry");
    const std::size_t first = payloads.size();
    if (entry.at<std::uint16_t>(0) == concatenated) {
      list_concatenated(entry, padded, payloads);
    } else {
      Payload payload = describe_code(entry);
      describe_storage(entry, padded, payload);
      payloads.push_back(payload);
    }
    for (std::size_t i = first; i < payloads.size(); ++i) payloads[i].fatbin = number;
    at += entry.size() + padded.size();
  }
  return header.size() + body.size();
}

/// Whether the packed bytes themselves allow the size that the header claims.
bool is_plausible(const Payload& payload) {
  const std::string_view packed = payload.bytes;
  if (payload.packing == Payload::Packing::lz4) return payload.unpacked_size / 255 <= packed.size();
  const auto framed = ZSTD_getFrameContentSize(packed.data(), packed.size());
  // No block takes less than 4 bytes, or gives more than 128 KiB.
  return payload.unpacked_size / 32768 <= packed.size() &&
         (framed == ZSTD_CONTENTSIZE_UNKNOWN || framed == payload.unpacked_size);
}

template <class Number>
void put_at(std::string& bytes, std::size_t at, Number value) {
  std::memcpy(&bytes[at], &value, sizeof value);
}

std::string entry_for(const Payload& payload) {
  // PTX and LTO IR have a list of options after the header, which is empty here.
  const std::uint32_t header_size = payload.format == Format::cubin ? 64 : 80;
  std::string entry(header_size, '\0');
  entry += payload.bytes;
  entry.resize((entry.size() / 8 * 8) + 8);  // with at least one NUL
  std::uint16_t kind = payload.format == Format::cubin ? 2 : 1;
  if (payload.is_lto) kind = 8;
  std::uint64_t flags = flag::is_64_bit | flag::is_for_linux;
  if (payload.arch.suffix == 'a') flags |= flag::architecture_specific;
  if (payload.arch.suffix == 'f') flags |= flag::family_specific;
  put_at(entry, 0, kind);
  put_at(entry, 2, std::uint16_t{0x101});
  put_at(entry, 4, header_size);
  put_at(entry, 8, std::uint64_t{entry.size() - header_size});
  put_at(entry, 24, payload.version);
  put_at(entry, 28, static_cast<std::uint32_t>(payload.arch.number));
  put_at(entry, 40, flags);
  if (payload.format != Format::cubin) {
    put_at(entry, 20, std::uint32_t{64});
    put_at(entry, 64, std::uint32_t{72});
  }
  return entry;
}

}  // namespace

std::string make_fatbin(const std::vector<Payload>& entries) {
  constexpr std::size_t header_size = 16;
  std::string bytes{usual_start};
  bytes.resize(header_size);
  for (const Payload& payload : entries) bytes += entry_for(payload);
  put_at(bytes, 8, std::uint64_t{bytes.size() - header_size});
  return bytes;
}

bool is_fatbin(std::string_view bytes) { return bytes.starts_with(usual_start.substr(0, 4)); }

void list_fatbins(std::string_view bytes, std::vector<Payload>& payloads) {
  for (std::size_t at = 0; (at = bytes.find_first_not_of('\0', at)) != std::string_view::npos;) {
    if (!is_fatbin(bytes.substr(at))) throw Malformed{"it is corrupt: other data follows a fatbin"};
    at += list_fatbin(bytes.substr(at), payloads);
  }
}

void find_fatbins(std::string_view data, std::vector<Payload>& payloads) {
  Budget budget{data.size(), "it is full of broken fatbins"};
  for (std::size_t at = 0; (at = os::find(data, usual_start, at)) != std::string_view::npos;) {
    const std::size_t before = payloads.size();
    try {
      at += list_fatbin(data.substr(at), payloads);
    } catch (const Malformed&) {
      // Only the mark, as in a program that reads fatbins.
      budget.spend(payloads.size() - before);
      payloads.resize(before);
      at += usual_start.size();
    }
  }
}

void unpack(const Payload& payload, std::string& code) {
  const std::string_view packed = payload.bytes;
  if (payload.packing == Payload::Packing::stored) {
    code.assign(packed);
    return;
  }
  if (payload.unpacked_size > largest_entry || packed.size() > largest_entry) {
    throw Malformed{str_format("an entry claims {} bytes, and the limit is {}",
                               std::max<std::uint64_t>(payload.unpacked_size, packed.size()),
                               largest_entry)};
  }
  const auto decompress = [&] {
    code.resize(static_cast<std::size_t>(payload.unpacked_size));
    const int size = static_cast<int>(code.size());
    return payload.packing == Payload::Packing::lz4
               ? LZ4_decompress_safe(packed.data(), code.data(), static_cast<int>(packed.size()),
                                     size) == size
               : ZSTD_decompress(code.data(), code.size(), packed.data(), packed.size()) ==
                     code.size();
  };
  if (!is_plausible(payload) || !decompress()) {
    throw Malformed{"it is corrupt: an entry does not unpack to its stated size"};
  }
  if (!payload.share) return;
  const Bytes all{code, "the concatenated entries"};
  code = std::string{all.part(payload.share->offset, payload.share->size, "an entry").data()};
}

}  // namespace gantry::detail
