#include "image/elf.hpp"

#include <algorithm>

namespace gantry::detail {
namespace {

constexpr std::uint32_t symbol_table = 2;
constexpr std::uint32_t extended_index_table = 18;
constexpr std::uint16_t first_reserved_index = 0xff00;
constexpr std::uint16_t extended_index = 0xffff;

/// Names may share their bytes, but not over and over.
Budget budget_for_names(Bytes file) {
  return {std::uint64_t{16} * file.size(), "its names overlap"};
}

}  // namespace

ElfFile::ElfFile(std::string_view bytes) : file_(bytes, "the file"), wide_(file_.at<char>(4) == 2) {
  const Bytes header = file_.part(0, wide_ ? 64 : 52, "the ELF header");
  if (header.at<char>(5) != 1)
    throw Malformed{"it is a big-endian ELF file, which CUDA does not use"};

  // The driver is handed no size, so all that it will read must be there.
  const std::uint64_t segments = header.at<std::uint16_t>(wide_ ? 56 : 44);
  static_cast<void>(
      file_.part(word(header, 28, 32), segments * (wide_ ? 56 : 32), "the segment table"));

  const std::uint64_t table = word(header, 32, 40);
  const std::uint64_t stride = wide_ ? 64 : 40;
  const auto row = [&](std::uint64_t index) {
    return file_.part(table + (index * stride), stride, "the section table");
  };
  // Counts that outgrow the header are kept in the first row.
  std::uint64_t count = header.at<std::uint16_t>(wide_ ? 60 : 48);
  if (count == 0 && table != 0) count = word(row(0), 20, 32);
  for (std::uint64_t i = 0; i < count; ++i) {
    const Bytes fields = row(i);
    sections_.push_back({.name = {},
                         .type = fields.at<std::uint32_t>(4),
                         .link = fields.at<std::uint32_t>(wide_ ? 40 : 24),
                         .flags = word(fields, 8, 8),
                         .offset = word(fields, 16, 24),
                         .size = word(fields, 20, 32)});
  }
  if (count == 0) return;
  const auto names_index = header.at<std::uint16_t>(wide_ ? 62 : 50);
  const Bytes names = linked(names_index == extended_index ? sections_[0].link : names_index);
  Budget budget = budget_for_names(file_);
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    sections_[i].name = names.string_at(row(i).at<std::uint32_t>(0));
    budget.spend(sections_[i].name.size());
  }
}

std::uint64_t ElfFile::word(Bytes from, std::size_t narrow, std::size_t wide) const {
  return wide_ ? from.at<std::uint64_t>(wide) : from.at<std::uint32_t>(narrow);
}

Bytes ElfFile::contents(const Section& section) const {
  return file_.part(section.offset, section.size, "a section");
}

Bytes ElfFile::linked(std::uint64_t index) const {
  if (index >= sections_.size()) throw Malformed{"it is corrupt: a string table is missing"};
  return contents(sections_[static_cast<std::size_t>(index)]);
}

std::vector<ElfFile::Symbol> ElfFile::symbols() const {
  const auto table = std::ranges::find(sections_, symbol_table, &Section::type);
  if (table == sections_.end()) return {};
  const auto extension = std::ranges::find(sections_, extended_index_table, &Section::type);
  const Bytes rows = contents(*table);
  const Bytes names = linked(table->link);
  const std::size_t stride = wide_ ? 24 : 16;

  Budget budget = budget_for_names(file_);
  std::vector<Symbol> symbols;
  for (std::size_t i = 0; i < rows.size() / stride; ++i) {
    const Bytes row = rows.part(i * stride, stride, "a symbol");
    const std::size_t info = wide_ ? 4 : 12;
    std::uint32_t index = row.at<std::uint16_t>(info + 2);
    if (index == extended_index && extension != sections_.end()) {
      index = contents(*extension).at<std::uint32_t>(i * 4);
    } else if (index >= first_reserved_index) {
      index = 0;
    }
    symbols.push_back(
        {.name = names.string_at(row.at<std::uint32_t>(0)),
         .type = static_cast<std::uint8_t>(row.at<std::uint8_t>(info) & 0xfU),
         .binding = static_cast<std::uint8_t>(row.at<std::uint8_t>(info) >> 4U),
         .other = row.at<std::uint8_t>(info + 1),
         .value = word(row, 4, 8),
         .size = word(row, 8, 16),
         .section = index != 0 && index < sections_.size() ? &sections_[index] : nullptr});
    budget.spend(symbols.back().name.size());
  }
  return symbols;
}

}  // namespace gantry::detail
