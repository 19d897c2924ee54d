#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "image/bytes.hpp"

namespace gantry::detail {

/// The sections and symbols of a little-endian ELF file of either class.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    std::uint32_t type;
    std::uint32_t link;
    std::uint64_t flags;
    std::uint64_t offset;
    std::uint64_t size;
  };

  struct Symbol {
    std::string_view name;
    std::uint8_t type;
    std::uint8_t binding;
    std::uint8_t other;
    std::uint64_t value;
    std::uint64_t size;
    const Section* section;  ///< null if it is not defined in one
  };

  explicit ElfFile(std::string_view bytes);

  [[nodiscard]] bool is_64_bit() const { return wide_; }
  [[nodiscard]] bool is_relocatable() const { return file_.at<std::uint16_t>(16) == 1; }
  [[nodiscard]] int abi_version() const { return file_.at<std::uint8_t>(8); }
  [[nodiscard]] std::uint32_t flags() const { return file_.at<std::uint32_t>(wide_ ? 48 : 36); }

  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] Bytes contents(const Section& section) const;
  [[nodiscard]] std::vector<Symbol> symbols() const;

 private:
  /// A field that is as wide as an address, at its offset in the 32- or the 64-bit form.
  [[nodiscard]] std::uint64_t word(Bytes from, std::size_t narrow, std::size_t wide) const;
  [[nodiscard]] Bytes linked(std::uint64_t index) const;

  Bytes file_;
  bool wide_;
  std::vector<Section> sections_;
};

}  // namespace gantry::detail
