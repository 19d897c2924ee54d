#include "image/kernel_code.hpp"

#include <algorithm>
#include <set>

#include "image/elf.hpp"
#include "image/malformed.hpp"
#include "image/ptx_lexer.hpp"

namespace gantry::detail {
namespace {

/// From sm_90 an instruction has 16 bytes, and its low 12 bits are the operation.
bool has_wait_instruction(std::string_view instructions) {
  constexpr unsigned acquire_bulk = 0x82e;
  const Bytes bytes{instructions, "the code"};
  for (std::size_t at = 0; at + 16 <= bytes.size(); at += 16) {
    if ((bytes.at<std::uint16_t>(at) & 0xfffU) == acquire_bulk) return true;
  }
  return false;
}

bool cubin_may_wait(const ImageEntry& entry, std::string_view code, const KernelInfo& kernel) {
  constexpr std::string_view prefix = ".text.";
  constexpr int newest_known = 129;
  if (entry.arch.number > newest_known) return true;
  std::set<std::string_view> other_kernels;
  for (const KernelInfo& other : entry.kernels) {
    if (other.name != kernel.name) other_kernels.insert(other.name);
  }
  const ElfFile elf{code};
  return std::ranges::any_of(elf.sections(), [&](const ElfFile::Section& section) {
    return section.name.starts_with(prefix) &&
           !other_kernels.contains(section.name.substr(prefix.size())) &&
           has_wait_instruction(elf.contents(section).data());
  });
}

std::set<std::string_view> words_in(std::string_view body) {
  std::set<std::string_view> words;
  for (PtxLexer lexer{body}; lexer.peek().kind != PtxToken::Class::end;) {
    const PtxToken token = lexer.take();
    if (token.kind == PtxToken::Class::name && !token.text.starts_with('%'))
      words.insert(token.text);
    if (token == "griddepcontrol" && lexer.peek() == ".wait") words.insert(".wait");
  }
  return words;
}

/// Strings, the tables of the maths library, the empty function objects of CCCL, and the constants
/// of `nv::target`, which NVRTC 12.0 puts into everything.
bool is_never_written(const VariableInfo& variable) {
  const std::string_view name = variable.name;
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return has("$str") || has("__cudart_") || has("2nv6target") || name.starts_with("__unnamed_") ||
         (variable.size == 1 && (has("4cuda") || has("6thrust") || has("3cub")));
}

}  // namespace

bool may_wait_for_dependencies(const ImageEntry& entry, std::string_view code,
                               const KernelInfo& kernel) try {
  if (entry.format == Format::cubin) return cubin_may_wait(entry, code, kernel);
  if (code.find("griddepcontrol") == std::string_view::npos) return false;
  const std::set<std::string_view> words = words_in(kernel.body);
  return words.contains(".wait") || words.contains("call");
} catch (const Malformed&) {
  return true;
}

std::vector<const VariableInfo*> variables_in_reach(const ImageEntry& entry,
                                                    const KernelInfo& kernel) {
  std::set<std::string_view> words{"call"};
  try {
    if (entry.format == Format::ptx) words = words_in(kernel.body);
  } catch (const Malformed&) {
    words = {"call"};
  }
  // A variable that has room for an address may lead to any other.
  const bool reaches_all =
      words.contains("call") || std::ranges::any_of(entry.variables, [&](const VariableInfo& one) {
        return one.space <= Space::global && one.size >= sizeof(std::uint64_t) &&
               !is_never_written(one) && words.contains(one.name);
      });
  std::vector<const VariableInfo*> found;
  for (const VariableInfo& variable : entry.variables) {
    if (variable.space > Space::global || variable.size == 0 || is_never_written(variable))
      continue;
    if (reaches_all || words.contains(variable.name)) found.push_back(&variable);
  }
  return found;
}

}  // namespace gantry::detail
