#include "dwarf/ptx_dwarf.hpp"

#include <map>
#include <vector>

#include <elf.h>

#include "image/ptx_lexer.hpp"

namespace gantry::program {
namespace {

using detail::PtxLexer;
using detail::PtxToken;
using Sections = std::map<std::string_view, std::string>;

/// The bytes of each item after a directive such as `.b32`; 0 for any other token.
std::size_t item_size(const PtxToken& token) {
  if (token == ".b8") return 1;
  if (token == ".b16") return 2;
  if (token == ".b32") return 4;
  return token == ".b64" ? 8 : 0;
}

/// Reads the lists of numbers and labels in a section, up to its closing brace.
std::string assemble_section(PtxLexer& lexer) {
  std::string bytes;
  std::size_t size = 0;
  while (!lexer.accept("}")) {
    if (lexer.peek().kind == PtxToken::Class::end) lexer.fail_expected("'}'");
    const PtxToken token = lexer.take();
    if (item_size(token) != 0) {
      size = item_size(token);
    } else if (token != ",") {
      continue;
    }
    const bool is_negative = lexer.accept("-");
    std::uint64_t value = detail::ptx_integer(lexer.peek().text).value_or(0);
    if (is_negative) value = 0 - value;
    for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

template <class Header>
void append_header(std::string& file, const Header& header) {
  file.append(reinterpret_cast<const char*>(&header), sizeof header);
}

std::string elf_file_of(Sections sections) {
  std::string& names = sections[".shstrtab"] = {'\0'};
  std::string contents;
  std::vector<Elf64_Shdr> table(1);
  // The map has the section of names last, so it is whole when it is copied.
  for (const auto& [name, bytes] : sections) {
    Elf64_Shdr& section = table.emplace_back();
    section.sh_name = static_cast<Elf64_Word>(names.size());
    names.append(name).push_back('\0');
    section.sh_type = &bytes == &names ? SHT_STRTAB : SHT_PROGBITS;
    section.sh_offset = sizeof(Elf64_Ehdr) + contents.size();
    section.sh_size = bytes.size();
    contents += bytes;
  }
  contents.append(8 - (contents.size() % 8), '\0');

  Elf64_Ehdr header{};
  std::string_view{ELFMAG "\2\1\1"}.copy(reinterpret_cast<char*>(header.e_ident), EI_NIDENT);
  header.e_type = ET_EXEC;
  header.e_version = EV_CURRENT;
  header.e_ehsize = sizeof header;
  header.e_shoff = sizeof header + contents.size();
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = static_cast<Elf64_Half>(table.size());
  header.e_shstrndx = static_cast<Elf64_Half>(table.size() - 1);
  std::string file;
  append_header(file, header);
  file += contents;
  for (const Elf64_Shdr& section : table) append_header(file, section);
  return file;
}

}  // namespace

std::string assemble_debug_sections(std::string_view ptx) {
  Sections sections;
  // A fatbin pads its entries.
  PtxLexer lexer{ptx.substr(0, ptx.find('\0'))};
  while (lexer.peek().kind != PtxToken::Class::end) {
    if (lexer.peek() == "{") {
      lexer.take_block();
    } else if (lexer.take() == ".section") {
      const PtxToken name = lexer.take();
      if ((name == ".debug_info" || name == ".debug_abbrev") && lexer.accept("{"))
        sections[name.text] += assemble_section(lexer);
    }
  }
  return sections[".debug_info"].empty() ? "" : elf_file_of(std::move(sections));
}

}  // namespace gantry::program
