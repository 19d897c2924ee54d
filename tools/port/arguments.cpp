#include "arguments.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

using detail::str_format;
using Kind = Expression::Kind;

/// The expression under its parentheses and casts; with a `size`, only those that keep its bits.
Tokens without_casts(const HostFile& file, Tokens expression, std::size_t size = 0) {
  expression = without_parentheses(expression);
  const Expression outer = file.semantics.expression(expression);
  if (!outer.operand) return expression;
  const Tokens operand{file.source.token_from(outer.operand->begin),
                       file.source.token_from(outer.operand->end)};
  const auto has_the_bits = [&](const Expression& value) {
    return size == 0 ||
           (value.size == size && (value.kind == Kind::integer || value.kind == Kind::pointer));
  };
  const bool is_kept = has_the_bits(outer) && has_the_bits(file.semantics.expression(operand));
  return is_kept && !operand.empty() && operand.size() < expression.size()
             ? without_casts(file, operand, size)
             : expression;
}

/// Whether a name is a macro, or another branch of an `#if` may declare it with another type.
bool may_be_otherwise(const HostFile& file, const Token& name) {
  const auto is_skipped_declaration = [&](const Token* use) {
    return use[-1].is_word() && file.unit.is_skipped(use->range.begin);
  };
  return file.definitions.has_macro(name.text) ||
         (file.source.branches.size() > 1 &&
          std::ranges::any_of(file.source.occurrences(name.text), is_skipped_declaration));
}

/// The object that `cuParamSetv` is given the address of; empty if it is given another pointer.
Tokens object_copied_by(const HostFile& file, const Call& call) {
  const Tokens pointer = without_casts(file, call.arguments[2]);
  const bool is_address = pointer.size() > 1 && pointer[0].is("&") &&
                          split(pointer, "+").size() == 1 && split(pointer, "-").size() == 1;
  return is_address ? without_parentheses(pointer.subspan(1)) : Tokens{};
}

bool is_wide_address(const HostFile& file, Tokens tokens) {
  const Expression value = file.semantics.expression(tokens);
  return value.is_address && value.size == 8 && !mentions(tokens, {">>", "/", "&", "%"});
}

/// The pointer or `CUdeviceptr` that a setter takes only 4 bytes of; empty if there is none.
Tokens pointer_cut_by(const HostFile& file, const Call& call) {
  Tokens whole;
  if (call.kind == CallKind::set_integer) whole = without_casts(file, call.arguments[2]);
  if (call.kind == CallKind::set_bytes && file.semantics.constant(call.arguments[3]) == 4)
    whole = object_copied_by(file, call);
  return is_wide_address(file, whole) ? whole : Tokens{};
}

/// The same, or such a term in `(unsigned)pointer + 16`, unless a call beside it has the high half.
Tokens lost_pointer_in(const HostFile& file, const Call& call) {
  if (!call.sets_parameter() || !call.has_all_arguments) return {};
  Tokens pointer = pointer_cut_by(file, call);
  const Tokens sum = without_casts(file, call.arguments[2]);
  if (pointer.empty() && call.kind == CallKind::set_integer &&
      !mentions(sum, {">>", "/", "&", "%", "-"})) {
    for (const Tokens term : split(sum, "+")) {
      if (is_wide_address(file, without_casts(file, term))) pointer = without_casts(file, term);
    }
  }
  const auto place = static_cast<std::size_t>(&call - file.calls.data());
  for (const std::size_t neighbour : {place - 1, place + 1}) {
    if (neighbour >= file.calls.size()) continue;
    const Call& other = file.calls[neighbour];
    if (other.kind == call.kind && other.has_all_arguments && pointer_cut_by(file, other).empty() &&
        !std::ranges::search(other.arguments[2], pointer, {}, &Token::text, &Token::text).empty())
      return {};
  }
  return pointer;
}

/// A value that is a whole number or pointer of that size, as an object if it is one.
Value whole_value(const HostFile& file, const Setter& setter, Tokens tokens, std::size_t size) {
  const Tokens bare = without_casts(file, tokens, size);
  const Expression value = file.semantics.expression(bare);
  const bool is_object =
      value.is_object && value.size == size && value.is_fixed_type &&
      std::ranges::none_of(bare, [&](const Token& name) { return may_be_otherwise(file, name); });
  const Tokens passed = is_object ? bare : without_parentheses(tokens);
  return {&setter, passed, file.semantics.expression(passed).type, is_object};
}

/// For `ptr = (void*)d_in; cuParamSetv(f, offset, &ptr, sizeof ptr);`, takes `d_in` itself.
void see_through_temporary(const HostFile& file, Value& value, std::size_t size) {
  const Variable* temporary =
      value.expression.size() == 1 ? file.semantics.variable(value.expression[0]) : nullptr;
  if (temporary == nullptr || !temporary->is_plain || !temporary->is_scalar || value.type.empty())
    return;
  const Statement* before = value.evaluated_in->sibling(-1);
  while (before != nullptr && computed_by(file, *before) != nullptr &&
         computed_by(file, *before) != temporary)
    before = before->sibling(-1);
  if (before == nullptr || computed_by(file, *before) != temporary || !before->tokens[1].is("="))
    return;
  const Tokens source = before->expression().subspan(2);
  const Tokens between{end_of(before->tokens), value.evaluated_in->tokens.data()};
  if (!file.source.directives_in({source[0].range.begin, end_of(between)->range.begin}).empty() ||
      mentions(source, {temporary->name}) || may_change(file, source, between))
    return;
  const auto is_floating = [&](Tokens tokens) {
    return file.semantics.expression(tokens).kind == Kind::floating;
  };
  const Value direct = whole_value(file, *value.setter, source, size);
  const bool has_same_bytes =
      direct.is_object && is_floating(source) == is_floating(value.expression) && size > 1;
  value = has_same_bytes ? direct : Value{value.setter, source, value.type};
  value.evaluated_in = before;
}

/// The 64-bit object that two `cuParamSeti`s pass as `x` and `x >> 32`.
std::optional<Value> joined_halves(const HostFile& file, const Setter& low, const Setter& high) {
  if (low.call->kind != CallKind::set_integer || high.call->kind != CallKind::set_integer)
    return std::nullopt;
  const auto operand = [&](const Setter& setter, std::string_view operation, std::size_t constant) {
    const Tokens whole = without_casts(file, setter.call->arguments[2]);
    const std::vector<Tokens> sides = split(whole, operation);
    const bool fits = sides.size() == 2 && file.semantics.constant(sides[1]) == constant;
    return fits ? without_casts(file, sides[0], 8) : Tokens{};
  };
  const Tokens shifted = operand(high, ">>", 32);
  const Tokens masked = operand(low, "&", UINT32_MAX);
  const Tokens whole = masked.empty() ? without_casts(file, low.call->arguments[2]) : masked;
  const auto [first, second] = std::minmax({&low, &high});
  const Tokens between{end_of(first->statement().tokens), second->statement().tokens.data()};
  if (!are_alike(shifted, whole) || file.semantics.expression(whole).size != 8 ||
      !is_pure(file, whole) || may_change(file, whole, between))
    return std::nullopt;
  return whole_value(file, *second, second == &low ? whole : shifted, 8);
}

}  // namespace

Value value_of(const HostFile& file, const Setter& setter, std::size_t size) {
  const Call& call = *setter.call;
  if (call.kind == CallKind::set_bytes) {
    const Tokens object = object_copied_by(file, call);
    if (object.empty()) return {&setter, call.arguments[2], "", false, true};
    const Expression given = file.semantics.expression(object);
    return {&setter, object, given.size == size ? given.type : "", true};
  }
  const bool is_float = call.kind == CallKind::set_float;
  Value value = whole_value(file, setter, call.arguments[2], 4);
  const Expression given = file.semantics.expression(value.expression);
  value.is_object = value.is_object && given.kind == (is_float ? Kind::floating : Kind::integer);
  const char* integer_type = given.is_signed ? "int" : "unsigned int";
  value.type = is_float ? "float" : integer_type;
  return value;
}

// Setters that have the parameters' sizes, in order, can cover the parameters in only one way. So
// their offsets need not be known, and if those are a 32-bit device's, the match repairs them.
std::optional<std::vector<Value>> match_arguments(const HostFile& file, const Site& site,
                                                  const KernelParameters& kernel) {
  std::vector<Value> values;
  const std::vector<Layout::Piece>& pieces = site.layout.pieces;
  auto piece = pieces.begin();
  for (const KernelParameters::Parameter& parameter : kernel.parameters) {
    if (piece == pieces.end()) return std::nullopt;
    const auto& [bytes, setter] = *piece++;
    const Call& call = *setter->call;
    const bool is_overlapped = piece != pieces.end() && piece->bytes.begin < bytes.end;
    const bool is_other_kind = parameter.kind != DeclaredKind::unknown &&
                               call.kind == CallKind::set_float &&
                               parameter.kind != DeclaredKind::floating;
    if (is_overlapped || is_other_kind) return std::nullopt;
    if (bytes.end - bytes.begin == parameter.size) {
      values.push_back(value_of(file, *setter, parameter.size));
      if (call.kind == CallKind::set_bytes)
        see_through_temporary(file, values.back(), parameter.size);
      continue;
    }
    if (parameter.size != 8) return std::nullopt;
    if (const auto whole =
            piece != pieces.end() ? joined_halves(file, *setter, *piece->setter) : std::nullopt) {
      values.push_back(*whole);
      ++piece;
    } else if (!pointer_cut_by(file, call).empty() && !lost_pointer_in(file, call).empty()) {
      values.push_back(whole_value(file, *setter, pointer_cut_by(file, call), 8));
    } else {
      return std::nullopt;
    }
  }
  return piece == pieces.end() ? std::optional{values} : std::nullopt;
}

std::string pointer_fault_in(const HostFile& file, const Site& site) {
  for (const Call* call : site.calls) {
    if (const Tokens pointer = lost_pointer_in(file, *call); !pointer.empty())
      return str_format("{} cuts the pointer {} to 32 bits", file.place_of(call->name()),
                        file.source.text(pointer));
  }
  for (const auto& [bytes, setter] : site.layout.pieces) {
    const Tokens object = setter->call->kind == CallKind::set_bytes
                              ? object_copied_by(file, *setter->call)
                              : Tokens{};
    if (site.layout.is_exact && bytes.begin % 8 != 0 && is_wide_address(file, object))
      return str_format("{} puts the pointer {} at offset {}, which is no multiple of 8",
                        file.place_of(setter->call->name()), file.source.text(object), bytes.begin);
  }
  return "";
}

}  // namespace gantry::port
