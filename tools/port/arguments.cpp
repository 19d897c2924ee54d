#include "arguments.hpp"

#include <algorithm>

#include "detail/format.hpp"
#include "effects.hpp"

namespace gantry::port {
namespace {

using detail::str_format;
using Setters = std::vector<const Setter*>;

bool has_macro(const HostFile& file, Tokens tokens) {
  return std::ranges::any_of(
      tokens, [&](const Token& token) { return file.definitions.has_macro(token.text); });
}

/// Whether another branch of an `#if` may declare one of the names with another type.
bool may_be_declared_otherwise(const HostFile& file, Tokens tokens) {
  return std::ranges::any_of(tokens, [&](const Token& token) {
    const auto uses = file.source.occurrences(token.text);
    const auto is_skipped_declaration = [&](const Token* use) {
      return use[-1].is_word() && file.unit.is_skipped(use->range.begin);
    };
    return file.source.branches.size() > 1 && std::ranges::any_of(uses, is_skipped_declaration);
  });
}

/// The object that `cuParamSetv` is given the address of; empty if it is given another pointer.
Tokens object_copied_by(const HostFile& file, const Call& call) {
  const Tokens pointer = without_casts(file, call.arguments[2]);
  const bool is_address = pointer.size() > 1 && pointer[0].is("&") &&
                          split(pointer, "+").size() == 1 && split(pointer, "-").size() == 1;
  return is_address ? without_parentheses(pointer.subspan(1)) : Tokens{};
}

/// The whole of what a setter takes 4 bytes of, if that is a pointer or a `CUdeviceptr`.
Tokens pointer_cut_by(const HostFile& file, const Call& call) {
  if (!call.has_all_arguments || call.name().in_directive) return {};
  Tokens whole;
  if (call.kind == CallKind::set_integer) whole = without_casts(file, call.arguments[2]);
  if (call.kind == CallKind::set_bytes && file.constants.of_argument(call.arguments[3]) == 4)
    whole = object_copied_by(file, call);
  const std::optional<Expression> value = file.semantics.expression(whole);
  return value && value->is_address && value->size == 8 && !mentions(whole, {">>", "/", "&", "%"})
             ? whole
             : Tokens{};
}

/// For `(unsigned)pointer + 16`, whose sum no longer has the high half to be repaired from.
std::string cut_term_in(const HostFile& file, const Call& call) {
  if (!call.has_all_arguments) return "";
  const Tokens sum = without_casts(file, call.arguments[2]);
  if (mentions(sum, {">>", "/", "&", "%", "-"})) return "";
  for (const Tokens term : split(sum, "+")) {
    const Tokens whole = without_casts(file, term);
    const Expression value = file.semantics.expression(whole).value_or(Expression{});
    if (value.is_address && value.size == 8)
      return str_format("{} cuts the pointer {} to 32 bits", file.place_of(call.name()),
                        file.source.text(whole));
  }
  return "";
}

std::string misplaced_pointer_in(const HostFile& file, const Call& call) {
  if (call.kind != CallKind::set_bytes || !call.has_all_arguments) return "";
  const Tokens object = object_copied_by(file, call);
  const Expression value = file.semantics.expression(object).value_or(Expression{});
  const Range bytes = bytes_of(file, call).value_or(Range{});
  if (!value.is_address || value.size != 8 || bytes.begin % 8 == 0) return "";
  return str_format("{} puts the pointer {} at offset {}, which is no multiple of 8",
                    file.place_of(call.name()), file.source.text(object), bytes.begin);
}

/// A value that is a whole number or pointer of that size, as an object if it is one.
Value whole_value(const HostFile& file, const Setter& setter, Tokens tokens, std::size_t size) {
  const Tokens bare = without_casts(file, tokens, size);
  const Expression value = file.semantics.expression(bare).value_or(Expression{});
  const bool is_object = value.is_object && value.size == size && value.is_fixed_type &&
                         !has_macro(file, bare) && !may_be_declared_otherwise(file, bare);
  return {&setter, is_object ? bare : tokens, &setter.statement(),
          file.semantics.expression(is_object ? bare : tokens).value_or(value).type, is_object};
}

/// For `ptr = (void*)d_in; cuParamSetv(f, offset, &ptr, sizeof ptr);`, takes `d_in` itself.
void see_through_temporary(const HostFile& file, Value& value, std::size_t size) {
  const Variable* temporary =
      value.expression.size() == 1 ? file.semantics.variable(value.expression[0]) : nullptr;
  if (temporary == nullptr || !temporary->is_plain || !temporary->is_scalar) return;
  const Statement* before = value.evaluated_in->sibling(-1);
  while (before != nullptr && is_arithmetic(file, *before) &&
         !before->tokens[0].is(temporary->name))
    before = before->sibling(-1);
  if (before == nullptr || !is_arithmetic(file, *before) || !before->tokens[1].is("=")) return;
  const Range both{before->tokens[0].range.begin, value.evaluated_in->tokens[0].range.begin};
  const Tokens source = before->expression().subspan(2);
  const Tokens between{end_of(before->tokens), value.evaluated_in->tokens.data()};
  if (!file.source.directives_in(both).empty() || mentions(source, {temporary->name}) ||
      may_change(file, source, between))
    return;

  const auto is_floating = [&](Tokens tokens) {
    return file.semantics.expression(tokens).value_or(Expression{}).kind ==
           Expression::Kind::floating;
  };
  Value direct = whole_value(file, *value.setter, source, size);
  direct.is_object =
      direct.is_object && is_floating(source) == is_floating(value.expression) && size > 1;
  if (!direct.is_object) direct = {value.setter, source, nullptr, value.type};
  direct.evaluated_in = before;
  if (!direct.type.empty()) value = direct;
}

/// The 64-bit object that two `cuParamSeti`s pass as `x` and `x >> 32`.
std::optional<Value> joined_halves(const HostFile& file, const Setters& low, const Setters& high) {
  if (low.size() != 1 || high.size() != 1 || !low[0]->is_common || !high[0]->is_common)
    return std::nullopt;
  if (low[0]->call->kind != CallKind::set_integer || high[0]->call->kind != CallKind::set_integer)
    return std::nullopt;
  const auto operand = [&](const Setter& setter, std::string_view operation,
                           std::initializer_list<std::string_view> constants) {
    const std::vector<Tokens> sides =
        split(without_casts(file, setter.call->arguments[2]), operation);
    const bool fits = sides.size() == 2 && sides[1].size() == 1 && sides[1][0].is_any(constants);
    return fits ? without_casts(file, sides[0], 8) : Tokens{};
  };
  const Tokens shifted = operand(*high[0], ">>", {"32"});
  const Tokens masked = operand(*low[0], "&", {"0xffffffff", "0xFFFFFFFF"});
  const Tokens whole = masked.empty() ? without_casts(file, low[0]->call->arguments[2]) : masked;
  const Setter& first = *std::min(low[0], high[0]);
  const Setter& second = *std::max(low[0], high[0]);
  const Tokens between{end_of(first.statement().tokens), second.statement().tokens.data()};
  if (shifted.empty() || !are_alike(shifted, whole) || !is_pure(file, whole) ||
      may_change(file, whole, between))
    return std::nullopt;
  if (file.semantics.expression(whole).value_or(Expression{}).size != 8) return std::nullopt;
  return whole_value(file, second, &second == low[0] ? whole : shifted, 8);
}

std::optional<Arguments> matched_by_offset(const HostFile& file, std::map<Range, Setters> by_bytes,
                                           const legacy::KernelParameters& kernel) {
  Arguments arguments;
  const auto take = [&](Range bytes) {
    auto node = by_bytes.extract(bytes);
    return node.empty() ? Setters{} : node.mapped();
  };
  for (const legacy::KernelParameters::Parameter& parameter : kernel.parameters) {
    const std::size_t at = parameter.offset;
    std::vector<Value>& values = arguments.parameters.emplace_back();
    for (const Setter* setter : take({at, at + parameter.size}))
      values.push_back(value_of(file, *setter, parameter.size));
    if (values.empty() && parameter.size == 8) {
      const Setters low = take({at, at + 4});
      if (const auto whole = joined_halves(file, low, take({at + 4, at + 8})))
        values.push_back(*whole);
    }
    if (values.empty()) return std::nullopt;
  }
  return by_bytes.empty() ? std::optional{arguments} : std::nullopt;
}

/// Code for 32-bit devices has one setter for each parameter, at offsets that are wrong today.
std::optional<Arguments> matched_in_order(const HostFile& file,
                                          const std::map<Range, Setters>& by_bytes,
                                          const legacy::KernelParameters& kernel) {
  if (by_bytes.size() != kernel.parameters.size()) return std::nullopt;
  Arguments arguments{.parameters = {}, .is_repaired = true};
  for (const auto& [bytes, setters] : by_bytes) {
    const legacy::KernelParameters::Parameter& parameter =
        kernel.parameters[arguments.parameters.size()];
    std::vector<Value>& values = arguments.parameters.emplace_back();
    for (const Setter* setter : setters) {
      const Tokens pointer = pointer_cut_by(file, *setter->call);
      const bool is_float = parameter.kind == DeclaredKind::floating;
      const bool is_other_kind = parameter.kind != DeclaredKind::unknown &&
                                 setter->call->kind != CallKind::set_bytes &&
                                 is_float != (setter->call->kind == CallKind::set_float);
      if (is_other_kind || parameter.size != (pointer.empty() ? bytes.end - bytes.begin : 8))
        return std::nullopt;
      values.push_back(pointer.empty() ? value_of(file, *setter, parameter.size)
                                       : whole_value(file, *setter, pointer, 8));
    }
  }
  return arguments;
}

}  // namespace

Value value_of(const HostFile& file, const Setter& setter, std::size_t size) {
  const Call& call = *setter.call;
  if (call.kind != CallKind::set_bytes) {
    Value value = whole_value(file, setter, call.arguments[2], 4);
    const Expression given = file.semantics.expression(value.expression).value_or(Expression{});
    value.is_object = value.is_object &&
                      given.kind == (call.kind == CallKind::set_float ? Expression::Kind::floating
                                                                      : Expression::Kind::integer);
    const char* integer_type = given.is_signed ? "int" : "unsigned int";
    value.type = call.kind == CallKind::set_float ? "float" : integer_type;
    return value;
  }
  const Tokens object = object_copied_by(file, call);
  if (object.empty()) return {&setter, call.arguments[2], &setter.statement(), "", false, true};
  const Expression given = file.semantics.expression(object).value_or(Expression{});
  return {&setter, object, &setter.statement(), given.size == size ? given.type : "", true};
}

std::optional<Arguments> match_arguments(const HostFile& file, const Site& site,
                                         const legacy::KernelParameters& kernel) {
  std::map<Range, Setters> by_bytes;
  for (const Setter& setter : site.setters) {
    if (setter.call->sets_parameter())
      by_bytes[bytes_of(file, *setter.call).value_or(Range{})].push_back(&setter);
  }
  const bool is_right = fault_of(file, site, kernel).empty();
  std::optional<Arguments> arguments = is_right ? matched_by_offset(file, by_bytes, kernel)
                                                : matched_in_order(file, by_bytes, kernel);
  for (std::size_t i = 0; arguments && i < kernel.parameters.size(); ++i) {
    for (Value& value : arguments->parameters[i]) {
      if (value.setter->call->kind == CallKind::set_bytes && !value.type.empty())
        see_through_temporary(file, value, kernel.parameters[i].size);
    }
  }
  return arguments;
}

std::string pointer_fault_in(const HostFile& file, const Call& call) {
  const Tokens pointer = pointer_cut_by(file, call);
  const Definition* function = file.definitions.function_around(&call.name());
  if (function == nullptr) return "";
  if (pointer.empty() && call.kind == CallKind::set_integer) return cut_term_in(file, call);
  if (pointer.empty()) return misplaced_pointer_in(file, call);
  // A call beside it may pass the high half.
  const auto place = static_cast<std::size_t>(&call - file.calls.data());
  for (const std::size_t neighbour : {place - 1, place + 1}) {
    if (neighbour >= file.calls.size()) continue;
    const Call& other = file.calls[neighbour];
    if (!other.sets_parameter() || !other.has_all_arguments || !pointer_cut_by(file, other).empty())
      continue;
    if (!std::ranges::search(other.arguments[2], pointer, {}, &Token::text, &Token::text).empty())
      return "";
  }
  return str_format("{} cuts the pointer {} to 32 bits", file.place_of(call.name()),
                    file.source.text(pointer));
}

}  // namespace gantry::port
