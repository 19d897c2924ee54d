#include "dry_run/values.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "check/symbols/names.hpp"
#include "detail/format.hpp"
#include "dry_run/driver_state.hpp"
#include "image/ptx_declaration.hpp"

namespace gantry::dry_run {
namespace {

using detail::Kind;
using detail::str_format;

template <class T>
T read(std::span<const std::byte> bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

std::string hex_dump(std::span<const std::byte> bytes) {
  constexpr std::size_t most = 32;
  std::string dump;
  for (std::size_t i = 0; i < std::min(bytes.size(), most); ++i) {
    dump +=
        str_format("{}{:02x}", i != 0 && i % 4 == 0 ? " " : "", static_cast<unsigned>(bytes[i]));
  }
  return str_format("bytes {}{}", dump, bytes.size() > most ? " ..." : "");
}

std::string value_text(std::span<const std::byte> bytes, Kind kind) {
  const auto bits = read<std::uint64_t>(bytes);
  if (kind == Kind::floating && bytes.size() == 4) return str_format("{}", read<float>(bytes));
  if (kind == Kind::floating && bytes.size() == 8) return str_format("{}", read<double>(bytes));
  if (kind == Kind::floating || kind == Kind::array || bytes.size() > 8) return hex_dump(bytes);
  if (const auto found = allocation_at(bits);
      bytes.size() == 8 && found != driver_state().allocations.end()) {
    return str_format("{:#x} (byte {} of an allocation of {})", bits, bits - found->first,
                      found->second.size);
  }
  if (kind == Kind::pointer)
    return bits == 0 ? "null" : str_format("{:#x} (in no allocation)", bits);
  if (kind == Kind::opaque) return hex_dump(bytes);
  if (kind != Kind::signed_integer) return str_format("{}", bits);
  const std::size_t unused = 64 - (8 * bytes.size());
  return str_format("{}", static_cast<std::int64_t>(bits << unused) >> unused);
}

Kind kind_declared(const ParameterInfo& declared) {
  if (declared.elements != 0) return Kind::array;
  switch (declared.kind) {
    case DeclaredKind::floating: return Kind::floating;
    case DeclaredKind::pointer: return Kind::pointer;
    // PTX declares int as .u32 too, and a small negative number is likelier than a huge one.
    case DeclaredKind::integer: return Kind::signed_integer;
    default: return Kind::opaque;
  }
}

std::uint64_t literal_bits(std::string_view literal, detail::PtxType type) {
  const auto start = literal.find_first_not_of("{ \t\n");
  if (start == std::string_view::npos) return 0;
  literal = literal.substr(start, literal.find_last_not_of("} \t\n") + 1 - start);
  const char* end = literal.data() + literal.size();
  std::uint64_t bits = 0;
  if (type.kind != DeclaredKind::floating) {
    const bool negative = literal.starts_with('-');
    bits = detail::ptx_integer(literal.substr(negative ? 1 : 0)).value_or(0);
    return negative ? 0 - bits : bits;
  }
  if (literal.size() > 2 && literal[0] == '0' &&
      std::string_view{"fFdD"}.find(literal[1]) != std::string_view::npos) {
    std::from_chars(&literal[2], end, bits, 16);
    return bits;
  }
  double value = 0;
  std::from_chars(literal.data(), end, value);
  const auto narrow = static_cast<float>(value);
  std::memcpy(&bits, type.size == 4 ? static_cast<const void*>(&narrow) : &value,
              type.size == 4 ? 4 : 8);
  return bits;
}

}  // namespace

void decode(const KernelInfo& kernel, std::vector<DecodedArgument>& arguments) {
  const auto spelled = detail::source_name(kernel.name).parameters;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ParameterInfo& declared = kernel.parameters[i];
    DecodedArgument& argument = arguments[i];
    Kind kind = kind_declared(declared);
    const bool typed = !declared.type.empty() && declared.elements == 0;
    argument.type = typed ? std::string(declared.type) : detail::counted(declared.size, "byte");
    if (spelled && spelled->size() == arguments.size()) {
      const detail::SpelledType& type = (*spelled)[i];
      argument.type = type.spelling;
      if (type.kind != Kind::opaque) kind = type.kind;
      if (!type.pointers.empty()) kind = Kind::pointer;
    }
    argument.value = value_text(argument.bytes, kind);
  }
}

void initialise(const VariableInfo& variable, Format format, std::byte* memory) {
  std::string_view list = variable.initialiser;
  if (list.empty()) return;
  if (format == Format::cubin) {
    std::memcpy(memory, list.data(), list.size());
    return;
  }
  const auto type = detail::ptx_type(variable.type);
  if (!type || type->size == 0 || type->size > 8) return;
  for (std::size_t at = 0; at < variable.size && !list.empty(); at += type->size) {
    const std::size_t length = std::min(list.find(','), list.size());
    const std::uint64_t bits = literal_bits(list.substr(0, length), *type);
    std::memcpy(memory + at, &bits, type->size);
    list.remove_prefix(std::min(length + 1, list.size()));
  }
}

}  // namespace gantry::dry_run
