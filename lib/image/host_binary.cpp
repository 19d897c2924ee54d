#include "image/host_binary.hpp"

#include <algorithm>
#include <charconv>

#include "image/coff.hpp"
#include "image/elf.hpp"
#include "image/readers.hpp"

namespace gantry::detail {
namespace {

constexpr std::string_view archive_mark = "!<arch>\n";
constexpr std::string_view thin_archive_mark = "!<thin>\n";

bool is_host_elf(std::string_view bytes) { return is_elf(bytes) && !is_cubin(bytes); }

/// Libraries that load their own code, such as cuFFT, keep fatbins among their other data.
bool is_plain_data(const ElfFile::Section& section) {
  constexpr std::uint32_t program_bits = 1;
  constexpr std::uint64_t allocated = 0x2;
  constexpr std::uint64_t executable = 0x4;
  return section.type == program_bits && (section.flags & (allocated | executable)) == allocated;
}

/// What nvcc's name for a section says is in it.
enum class SectionKind : std::uint8_t { any_data, fatbins, relocatable_fatbins };

/// A Windows linker cuts the names of sections to `longest` characters.
SectionKind contents_by_name(std::string_view name, std::size_t longest = std::string_view::npos) {
  const auto is = [&](std::string_view whole) {
    return name == whole || name == whole.substr(0, longest);
  };
  if (is("__nv_relfatbin")) return SectionKind::relocatable_fatbins;
  return is(".nv_fatbin") ? SectionKind::fatbins : SectionKind::any_data;
}

void list_section(SectionKind holds, std::string_view data, std::vector<Payload>& payloads) {
  if (holds == SectionKind::any_data) return find_fatbins(data, payloads);
  const std::size_t first = payloads.size();
  list_fatbins(data, payloads);
  for (std::size_t i = first; i < payloads.size(); ++i)
    payloads[i].relocatable = holds == SectionKind::relocatable_fatbins;
}

void list_elf(std::string_view bytes, std::vector<Payload>& payloads) {
  const ElfFile elf{bytes};
  if (elf.sections().empty()) return find_fatbins(bytes, payloads);
  Budget budget{bytes.size(), "its sections overlap"};
  for (const ElfFile::Section& section : elf.sections()) {
    if (!is_plain_data(section)) continue;
    const std::string_view data = elf.contents(section).data();
    budget.spend(data.size());
    list_section(contents_by_name(section.name), data, payloads);
  }
}

void list_coff(std::string_view bytes, std::vector<Payload>& payloads) {
  Budget budget{bytes.size(), "its sections overlap"};
  for (const CoffSection& section : coff_data_sections(bytes)) {
    budget.spend(section.data.size());
    list_section(contents_by_name(section.name, coff_short_name), section.data, payloads);
  }
}

std::uint64_t decimal(std::string_view field) {
  std::uint64_t value = 0;
  if (std::from_chars(field.data(), field.data() + field.size(), value).ec != std::errc{}) {
    throw Malformed{"it is corrupt: the header of an archive member has no size"};
  }
  return value;
}

/// Names over 15 characters are in a table (GNU and Windows), or come before the contents (BSD).
std::string_view take_member_name(std::string_view field, std::string_view table, Bytes& contents) {
  constexpr std::size_t longest = 4096;
  if (field.starts_with("#1/")) {
    const Bytes name = contents.part(0, decimal(field.substr(3)), "a member's name");
    contents = contents.part(name.size(), contents.size() - name.size(), "a member");
    return name.data().substr(0, std::min(name.data().find('\0'), longest));
  }
  if (field[0] == '/' && field[1] >= '0' && field[1] <= '9') {
    const auto start = std::min<std::uint64_t>(decimal(field.substr(1)), table.size());
    field = table.substr(static_cast<std::size_t>(start), longest);
    field = field.substr(0, field.find_first_of(std::string_view{"\n\0", 2}));
  }
  return field.substr(0, field.find_last_not_of(" /") + 1);
}

void list_member(std::string_view bytes, std::vector<Payload>& payloads) {
  if (is_host_elf(bytes)) {
    list_elf(bytes, payloads);
  } else if (is_coff(bytes)) {
    list_coff(bytes, payloads);
  } else if (is_fatbin(bytes)) {
    list_fatbins(bytes, payloads);
  } else if (is_elf(bytes)) {
    const ImageEntry cubin = read_cubin(bytes);
    payloads.push_back({.format = Format::cubin,
                        .arch = cubin.arch,
                        .is_64_bit = cubin.address_size == 64,
                        .bytes = bytes,
                        .fatbin = next_fatbin(payloads)});
  }
}

void list_archive(std::string_view bytes, std::vector<Payload>& payloads) {
  constexpr std::size_t header_size = 60;
  const Bytes file{bytes, "the archive"};
  std::string_view long_names;
  for (std::size_t at = archive_mark.size(); at < file.size();) {
    const std::string_view header = file.part(at, header_size, "a member's header").data();
    if (!header.ends_with("`\n")) throw Malformed{"it is corrupt: an archive member has no header"};
    Bytes contents = file.part(at + header_size, decimal(header.substr(48, 10)), "a member");
    at += header_size + contents.size() + (contents.size() % 2);
    if (header.starts_with("// ")) long_names = contents.data();
    const std::string_view name = take_member_name(header.substr(0, 16), long_names, contents);
    if (name.empty() || header.starts_with("/<")) continue;  // an index
    const std::size_t first = payloads.size();
    try {
      list_member(contents.data(), payloads);
    } catch (const Malformed& fault) {
      throw Malformed{str_format("member {}: {}", printable(name), fault.reason)};
    }
    for (std::size_t i = first; i < payloads.size(); ++i) payloads[i].member = name;
  }
}

}  // namespace

bool is_host_binary(std::string_view bytes) {
  return is_host_elf(bytes) || is_coff(bytes) || bytes.starts_with(archive_mark) ||
         bytes.starts_with(thin_archive_mark);
}

std::vector<Payload> list_host_binary(std::string_view bytes) {
  if (bytes.starts_with(thin_archive_mark)) {
    throw Malformed{"it is a thin archive, which only names its members; give those instead"};
  }
  std::vector<Payload> payloads;
  if (is_elf(bytes)) {
    list_elf(bytes, payloads);
  } else if (is_coff(bytes)) {
    list_coff(bytes, payloads);
  } else {
    list_archive(bytes, payloads);
  }
  if (payloads.empty()) throw Malformed{"it is a host binary with no GPU code in it"};
  return payloads;
}

}  // namespace gantry::detail
