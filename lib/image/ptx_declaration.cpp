#include "image/ptx_declaration.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "detail/format.hpp"

namespace gantry::detail {
namespace {

using Class = PtxToken::Class;

/// Far above any device's memory, and far below where sums of sizes would wrap.
constexpr std::size_t largest_size = SIZE_MAX >> (sizeof(std::size_t) * 2);

std::size_t take_alignment(PtxLexer& lexer) {
  const PtxToken at = lexer.peek();
  const std::size_t align = take_integer(lexer, "an alignment", largest_size);
  if (!std::has_single_bit(align))
    lexer.fail(at, str_format("alignment {} is no power of two", align));
  return align;
}

/// Moves to the `,` or the closer that ends an expression.
void skip_expression(PtxLexer& lexer) {
  for (std::size_t depth = 0;;) {
    const PtxToken& next = lexer.peek();
    if (next.kind == Class::end || next == ".entry" || next == ".func" || next == ".const" ||
        next == ".global") {
      lexer.fail_expected("';'");
    }
    if (next == ";" || next == "}" || (depth == 0 && (next == "," || next == ")"))) return;
    if (next == "{") {
      lexer.take_block();
      continue;
    }
    if (next == "(") ++depth;
    if (next == ")") --depth;
    lexer.take();
  }
}

std::size_t count_initialisers(PtxLexer& lexer) {
  if (!lexer.accept("{")) lexer.fail_expected("'{'");
  if (lexer.accept("}")) return 0;
  std::size_t count = 0;
  do {
    skip_expression(lexer);
    ++count;
  } while (lexer.accept(","));
  if (!lexer.accept("}")) lexer.fail_expected("',' or '}'");
  return count;
}

/// 0 if no type has that many bits.
std::size_t size_in_bytes(std::string_view bits) {
  if (bits == "32" || bits == "16x2") return 4;
  if (bits == "64" || bits == "32x2") return 8;
  if (bits == "8") return 1;
  if (bits == "16") return 2;
  return bits == "128" ? 16 : 0;
}

void skip_attribute_arguments(PtxLexer& lexer) {
  if (!lexer.accept("(")) return;
  do skip_expression(lexer);
  while (lexer.accept(","));
  if (!lexer.accept(")")) lexer.fail_expected("')'");
}

}  // namespace

std::optional<PtxType> ptx_type(std::string_view directive) {
  using enum DeclaredKind;
  if (directive.size() > 2 && directive[2] >= '1' && directive[2] <= '9') {
    const char letter = directive[1];
    const std::size_t size = size_in_bytes(directive.substr(2));
    if (size == 0) return std::nullopt;
    if (letter == 'b') return PtxType{unknown, size};
    if (letter == 'u' || letter == 's') return PtxType{integer, size};
    if (letter == 'f') return PtxType{floating, size};
  }
  if (directive == ".bf16") return PtxType{floating, 2};
  if (directive == ".bf16x2" || directive == ".tf32") return PtxType{floating, 4};
  if (directive == ".texref" || directive == ".samplerref" || directive == ".surfref") {
    return PtxType{reference, 0};
  }
  return std::nullopt;
}

std::size_t take_integer(PtxLexer& lexer, std::string_view what, std::size_t largest) {
  if (lexer.accept("WARP_SZ")) return 32;
  const PtxToken& next = lexer.peek();
  const auto value = next.kind == Class::number ? ptx_integer(next.text) : std::nullopt;
  if (!value) lexer.fail_expected(what);
  if (*value > largest) lexer.fail(next, str_format("{} is too large for {}", *value, what));
  lexer.take();
  return static_cast<std::size_t>(*value);
}

ParameterInfo take_declared_type(PtxLexer& lexer) {
  ParameterInfo info;
  PtxToken unrecognised;
  bool is_pointer = false;
  while (lexer.peek().kind == Class::directive) {
    const PtxToken word = lexer.take();
    if (const auto type = ptx_type(word.text)) {
      if (!info.type.empty())
        lexer.fail(word, str_format("expected a name, found '{}'", word.text));
      info.type = word.text;
      info.kind = type->kind;
      info.size = type->size;
    } else if (word == ".align") {
      // After the type, it describes what a pointer points to.
      const std::size_t align = take_alignment(lexer);
      if (info.type.empty()) info.align = align;
    } else if (word == ".v2" || word == ".v4" || word == ".v8") {
      info.elements = static_cast<std::size_t>(word.text[2] - '0');
    } else if (word == ".ptr") {
      is_pointer = true;
    } else {
      unrecognised = word;
      skip_attribute_arguments(lexer);
    }
  }
  if (info.type.empty()) {
    if (unrecognised.kind == Class::end) lexer.fail_expected("a type such as .u32");
    lexer.fail(unrecognised, str_format("'{}' is no PTX type of a known size", unrecognised.text));
  }
  if (is_pointer) info.kind = DeclaredKind::pointer;
  info.size *= std::max<std::size_t>(info.elements, 1);
  info.align = std::max(info.align, info.size);
  return info;
}

ParameterInfo take_declarator(PtxLexer& lexer, ParameterInfo type, std::string_view* initialiser) {
  if (lexer.peek().kind != Class::name) lexer.fail_expected("a name");
  const PtxToken name = lexer.take();
  type.name = name.text;
  const auto multiply = [&](std::size_t extent) {
    if (extent != 0 && type.size > largest_size / extent) {
      lexer.fail(name, str_format("'{}' is too large", name.text));
    }
    type.size *= extent;
    type.elements = std::max<std::size_t>(type.elements, 1) * extent;
  };
  bool unsized = false;
  while (lexer.accept("[")) {
    if (lexer.peek() == "]") {
      unsized = true;
    } else {
      multiply(take_integer(lexer, "an array size", largest_size));
    }
    if (!lexer.accept("]")) lexer.fail_expected("']'");
  }
  const bool initialised = lexer.accept("=");
  const char* start = lexer.peek().text.data();
  if (unsized) {
    multiply(initialised ? count_initialisers(lexer) : 0);
  } else if (initialised) {
    skip_expression(lexer);
  }
  if (initialiser != nullptr) *initialiser = {start, lexer.peek().text.data()};
  return type;
}

}  // namespace gantry::detail
