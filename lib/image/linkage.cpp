#include "image/linkage.hpp"

#include <algorithm>
#include <set>

#include "image/elf.hpp"
#include "image/malformed.hpp"
#include "image/ptx_lexer.hpp"

namespace gantry::detail {
namespace {

std::vector<LinkSymbol> symbols_in_cubin(std::string_view code) {
  constexpr std::uint8_t object = 1;
  constexpr std::uint8_t function = 2;
  constexpr std::uint8_t relocatable_object = 13;
  constexpr std::uint8_t local = 0;
  constexpr std::uint8_t weak = 2;
  constexpr std::uint8_t is_kernel = 0x10;
  constexpr std::uint8_t space_mask = 0xe0;
  constexpr std::uint8_t in_shared_memory = 0x40;
  constexpr std::uint8_t in_constant_memory = 0x80;
  const ElfFile elf{code};
  std::vector<LinkSymbol> symbols;
  if (!elf.is_relocatable()) return symbols;
  for (const ElfFile::Symbol& symbol : elf.symbols()) {
    const bool is_variable = symbol.type == object || symbol.type == relocatable_object;
    const bool is_defined = symbol.section != nullptr;
    if (symbol.binding == local || symbol.name.starts_with('.') ||
        (symbol.type != function && !is_variable) ||
        (is_variable && (symbol.other & space_mask) == in_shared_memory) ||
        (!is_defined && symbol.binding == weak))
      continue;
    symbols.push_back({symbol.name, !is_variable && (symbol.other & is_kernel) != 0, is_variable,
                       is_defined, symbol.binding == weak,
                       is_variable && (symbol.other & space_mask) == in_constant_memory});
  }
  return symbols;
}

/// Reads a declaration up to its name. The name is empty for shared memory, which is not linked.
LinkSymbol declared_after(std::string_view linkage, PtxLexer& lexer) {
  LinkSymbol symbol{.name = {},
                    .is_defined = linkage != ".extern",
                    .is_weak = linkage == ".weak" || linkage == ".common"};
  for (int depth = 0; lexer.peek().kind != PtxToken::Class::end;) {
    const PtxToken token = lexer.take();
    if (token == ".shared") break;
    if (token == ".entry") symbol.is_kernel = true;
    if (token == ".global" || token == ".const") symbol.is_variable = true;
    if (token == ".const" && depth == 0) symbol.is_constant = true;
    if (token == "(") ++depth;
    if (token == ")") --depth;
    if (depth != 0 || token.kind != PtxToken::Class::name) continue;
    symbol.name = token.text;
    break;
  }
  return symbol;
}

/// The names in these bodies and initialisers.
std::set<std::string_view> names_in(const std::vector<std::string_view>& blocks) {
  std::set<std::string_view> names;
  for (const std::string_view block : blocks) {
    for (PtxLexer lexer{block}; lexer.peek().kind != PtxToken::Class::end;) {
      const PtxToken token = lexer.take();
      if (token.kind == PtxToken::Class::name && !token.text.starts_with('%'))
        names.insert(token.text);
    }
  }
  return names;
}

std::vector<LinkSymbol> symbols_in_ptx(std::string_view code) {
  std::vector<LinkSymbol> symbols;
  std::vector<std::string_view> blocks;
  std::set<std::string_view> initialisers;
  for (PtxLexer lexer{code}; lexer.peek().kind != PtxToken::Class::end;) {
    if (lexer.peek() == "{") {
      blocks.push_back(lexer.take_block());
      continue;
    }
    const PtxToken token = lexer.take();
    if (token == "=" && lexer.peek() != "{") {
      if (lexer.accept("generic")) lexer.accept("(");
      initialisers.insert(lexer.take().text);
    }
    if (token != ".extern" && token != ".visible" && token != ".weak" && token != ".common")
      continue;
    if (const LinkSymbol symbol = declared_after(token.text, lexer); !symbol.name.empty())
      symbols.push_back(symbol);
  }
  const auto is_needed = [](const LinkSymbol& symbol) {
    return !symbol.is_defined && !is_provided_by_driver(symbol.name);
  };
  std::set<std::string_view> used = std::move(initialisers);
  if (std::ranges::any_of(symbols, is_needed)) used.merge(names_in(blocks));
  std::erase_if(symbols, [&](const LinkSymbol& symbol) {
    return !symbol.is_defined && !used.contains(symbol.name);
  });
  return symbols;
}

}  // namespace

std::vector<LinkSymbol> link_symbols(std::string_view code, Format format) try {
  std::vector<LinkSymbol> symbols =
      format == Format::ptx ? symbols_in_ptx(code) : symbols_in_cubin(code);
  // A function may be declared before it is defined.
  std::ranges::sort(symbols, {}, [](const LinkSymbol& symbol) {
    return std::pair{symbol.name, !symbol.is_defined};
  });
  symbols.erase(std::ranges::unique(symbols, {}, &LinkSymbol::name).begin(), symbols.end());
  std::erase_if(symbols, [](const LinkSymbol& symbol) {
    return !symbol.is_defined && is_provided_by_driver(symbol.name);
  });
  return symbols;
} catch (const Malformed&) {
  return {};  // the reader does not look inside bodies, so the driver or the linker reports this
}

bool is_in_device_runtime(std::string_view symbol) {
  return symbol.starts_with("__cudaCDP") || symbol.starts_with("cudaCDP") ||
         symbol.starts_with("cudaLaunchDevice") || symbol.starts_with("cudaGetParameterBuffer");
}

bool is_provided_by_driver(std::string_view symbol) {
  if (is_in_device_runtime(symbol)) return false;
  // The driver's own functions are not listed anywhere, so this allows all that look like them.
  return symbol == "vprintf" || symbol == "malloc" || symbol == "free" ||
         symbol.starts_with("__") || symbol.starts_with("cnp") ||
         (symbol.size() > 4 && symbol.starts_with("cuda") && symbol[4] >= 'A' && symbol[4] <= 'Z');
}

}  // namespace gantry::detail
