#include "analysis/arguments.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

/// The typedefs that an expression's type goes through.
std::vector<CXCursor> typedefs_of(const Node& node) {
  std::vector<CXCursor> names;
  for (CXCursor name = clang_getTypeDeclaration(clang_getCursorType(node.cursor));
       name.kind == CXCursor_TypedefDecl || name.kind == CXCursor_TypeAliasDecl;
       name = clang_getTypeDeclaration(clang_getTypedefDeclUnderlyingType(name)))
    names.push_back(name);
  return names;
}

bool is_scalar(const Node& node) {
  const CXTypeKind kind = node.type().kind;
  return kind == CXType_Pointer || kind == CXType_Enum ||
         (kind >= CXType_Bool && kind <= CXType_Double);
}

/// Whether the type of the variable that a node names is written as a macro.
bool has_type_by_macro(const Node& node) {
  const CXSourceLocation start =
      clang_getRangeStart(clang_getCursorExtent(clang_getCursorReferenced(node.cursor)));
  unsigned spelled = 0;
  clang_getSpellingLocation(start, nullptr, nullptr, nullptr, &spelled);
  return node.variable != nullptr && spelled != offset_of(start);
}

/// The type for a variable that copies the expression; empty if there can be none.
std::string type_for_copy(const Expression& expression) {
  const Node& node = *expression.node;
  const bool is_struct = node.type().kind == CXType_Record && clang_isPODType(node.type()) != 0;
  if ((!is_scalar(node) && !is_struct) || has_type_by_macro(node) || expression.size() == 0)
    return "";
  return to_string(
      clang_getTypeSpelling(clang_getUnqualifiedType(clang_getCursorType(node.cursor))));
}

/// Whether the expression has an address, and the same type in every build.
bool is_fixed_object(const HostFile& file, const Expression& expression) {
  const Node& node = *expression.node;
  const CXCursor declaration = clang_getCursorReferenced(node.cursor);
  // A constant need not be defined anywhere.
  const bool is_variable = node.variable != nullptr && clang_Cursor_isBitField(declaration) == 0 &&
                           clang_Cursor_getStorageClass(declaration) != CX_SC_Register &&
                           (node.variable->is_local || !node.value);
  const bool is_element =
      node.is(CXCursor_ArraySubscriptExpr) || (node.is(CXCursor_UnaryOperator) && node.name == "*");
  const auto is_the_projects = [](CXCursor name) {
    return spelling_of(name) != "CUdeviceptr" &&
           clang_Location_isInSystemHeader(clang_getCursorLocation(name)) == 0;
  };
  const auto may_differ = [&](const Token& name) {
    return file.macros.by_name.contains(name.text) || file.source.redeclared.contains(name.text);
  };
  return (is_variable || is_element) && !has_type_by_macro(node) &&
         std::ranges::none_of(typedefs_of(node), is_the_projects) &&
         std::ranges::none_of(expression.text, may_differ);
}

/// The expression under its casts; with a `size`, only those that keep its bits.
Expression without_casts(const Expression& outer, std::size_t size = 0) {
  const bool is_c_cast = outer.text[0].is("(");
  if (!outer.node->is_cast() || (!is_c_cast && !outer.text[0].text.ends_with("_cast")))
    return outer;
  const Expression inner{
      {is_c_cast ? outer.text[0].after() : outer.text.back().partner, end_of(outer.text)},
      *outer.node->children.back()};
  const bool is_whole = outer.size() >= 4 && !outer.is_floating();
  // A cast between classes may move a pointer.
  const bool has_same_bits = outer.size() == size && inner.size() == size &&
                             is_scalar(*inner.node) && !inner.is_floating() &&
                             (clang_getPointeeType(inner.node->type()).kind != CXType_Record ||
                              clang_getPointeeType(outer.node->type()).kind != CXType_Record);
  return is_whole && (size == 0 || has_same_bits) ? without_casts(inner, size) : outer;
}

/// The `x` of `x OPERATION constant`.
std::optional<Expression> left_of(const Expression& whole, std::string_view operation,
                                  std::size_t constant) {
  const std::vector<Tokens> sides = split(whole.text, operation);
  if (whole.node->name != operation || sides.size() != 2 ||
      whole.node->children.back()->value != constant)
    return std::nullopt;
  return without_casts({sides[0], *whole.node->children[0]}, 8);
}

/// The object that `cuParamSetv` is given the address of.
std::optional<Expression> object_copied_by(const Call& call) {
  if (call.kind != CallKind::bytes) return std::nullopt;
  const Expression pointer = without_casts({call, 2});
  if (!pointer.node->is(CXCursor_UnaryOperator) || !pointer.text[0].is("&")) return std::nullopt;
  return Expression{pointer.text.subspan(1), *pointer.node->children[0]};
}

bool is_wide_address(const Expression& value) {
  return value.is_address() && value.size() == 8 && !mentions(value.text, {">>", "/", "&", "%"});
}

/// The pointer or `CUdeviceptr` that a setter takes only 4 bytes of.
std::optional<Expression> low_half_in(const Call& call) {
  std::optional<Expression> whole;
  if (call.kind == CallKind::integer) whole = without_casts({call, 2});
  if (call.kind == CallKind::bytes && call.node->children[4]->value == 4)
    whole = object_copied_by(call);
  return whole && is_wide_address(*whole) ? whole : std::nullopt;
}

/// The same, or such a term in `(unsigned)pointer + 16`, unless a call beside it has the high half.
Tokens pointer_cut_by(const HostFile& file, const Call& call) {
  if (!call.sets_parameter() || call.node == nullptr) return {};
  std::optional<Expression> pointer = low_half_in(call);
  const Expression sum = without_casts({call, 2});
  const std::vector<Tokens> terms = split(sum.text, "+");
  const bool is_sum = call.kind == CallKind::integer && sum.node->name == "+" && terms.size() == 2;
  for (std::size_t i = 0; is_sum && !pointer && i < 2; ++i) {
    const Expression term = without_casts({terms[i], *sum.node->children[i]});
    if (is_wide_address(term)) pointer = term;
  }
  if (!pointer) return {};
  for (const Call* other :
       {std::max(&call, &file.calls[1]) - 1, std::min(&call + 1, &file.calls.back())}) {
    if (other != &call && other->kind == call.kind && other->node != nullptr &&
        !low_half_in(*other) &&
        !std::ranges::search(other->arguments[2], pointer->text, {}, &Token::text, &Token::text)
             .empty())
      return {};
  }
  return pointer->text;
}

/// A value that is a whole number or pointer of that size, as an object if it is one.
Value whole_value(const HostFile& file, const Setter& setter, const Expression& given,
                  std::size_t size) {
  const Expression bare = without_casts(given, size);
  const bool is_object = bare.size() == size && is_fixed_object(file, bare);
  return {&setter, is_object ? bare : given, type_for_copy(is_object ? bare : given), is_object};
}

/// For `ptr = (void*)d_in; cuParamSetv(f, offset, &ptr, sizeof ptr);`, takes `d_in` itself.
Value through_temporary(const HostFile& file, const Value& value) {
  const Expression& temporary = value.expression;
  const Node* store = temporary.node->definition;
  if (store == nullptr || store->name != "=" || store->parent != store->statement ||
      !store->token[1].is("=") || store->statement->parent != value.setter->statement().parent ||
      !is_scalar(*temporary.node) || temporary.size() < 4)
    return value;
  const Expression source{operand_at(store->token + 2), *store->children[1]};
  if (!source.node->is_cast() || !is_pure(*source.node) || file.macros.vary(source.text) ||
      may_change(*source.node, {store, value.setter->call->node}))
    return value;
  const Value direct = whole_value(file, *value.setter, source, temporary.size());
  return direct.is_object && !temporary.is_floating() ? direct
                                                      : Value{value.setter, source, value.type};
}

/// The 64-bit object that two `cuParamSeti`s pass as `x` and `x >> 32`.
std::optional<Value> joined_halves(const HostFile& file, const Setter& low, const Setter& high) {
  if (low.call->kind != CallKind::integer || high.call->kind != CallKind::integer)
    return std::nullopt;
  const Expression low_half = without_casts({*low.call, 2});
  const Expression whole = left_of(low_half, "&", UINT32_MAX).value_or(low_half);
  const auto shifted = left_of(without_casts({*high.call, 2}), ">>", 32);
  const auto [first, second] = std::minmax({&low, &high});
  if (!shifted || !are_alike(shifted->text, whole.text) || whole.size() != 8 ||
      !is_pure(*whole.node) || may_change(*whole.node, {&first->statement(), second->call->node}))
    return std::nullopt;
  return whole_value(file, *second, second == &low ? whole : *shifted, 8);
}

}  // namespace

std::size_t Expression::size() const {
  // The compiler takes a type that it cannot find to be int.
  if (std::ranges::any_of(typedefs_of(*node), clang_isInvalidDeclaration)) return 0;
  return static_cast<std::size_t>(std::max(clang_Type_getSizeOf(node->type()), 0LL));
}

bool Expression::is_floating() const {
  return node->type().kind == CXType_Float || node->type().kind == CXType_Double;
}

bool Expression::is_address() const {
  return node->type().kind == CXType_Pointer ||
         std::ranges::count(typedefs_of(*node), "CUdeviceptr", spelling_of) != 0;
}

Value value_of(const HostFile& file, const Setter& setter) {
  const Call& call = *setter.call;
  if (call.kind == CallKind::bytes) {
    const std::optional<Expression> object = object_copied_by(call);
    if (!object) return {&setter, {call, 2}, "", false, true};
    return {&setter, *object,
            setter.argument(3).value == object->size() ? type_for_copy(*object) : "", true};
  }
  Value value = whole_value(file, setter, {call, 2}, 4);
  const CXTypeKind given = value.expression.node->type().kind;
  const bool is_float = call.kind == CallKind::floating;
  const bool is_signed =
      given == CXType_Enum || (given >= CXType_Char_S && given <= CXType_LongLong);
  const char* integer_type = is_signed ? "int" : "unsigned int";
  value.is_object = value.is_object && is_scalar(*value.expression.node) &&
                    value.expression.is_floating() == is_float;
  value.type = is_float ? "float" : integer_type;
  return value;
}

bool lasts(const HostFile& file, const Site& site, const Value& value) {
  const auto [text, node] = value.expression;
  return is_pure(*node) && !file.macros.vary(text) &&
         !may_change(*node, site.code_after(value.setter->statement()), value.is_pointer);
}

// Setters that have the parameters' sizes, in order, can cover the parameters in only one way. So
// if their offsets are a 32-bit device's, the match repairs them.
std::optional<std::vector<Value>> match_arguments(const HostFile& file, const Site& site,
                                                  const KernelParameters& kernel) {
  std::vector<Value> values;
  std::span<const Setter* const> rest = site.parameters;
  for (const KernelParameters::Parameter& parameter : kernel.parameters) {
    if (rest.empty()) return std::nullopt;
    const Setter& setter = *rest.front();
    rest = rest.subspan(1);
    const bool is_overlapped = !rest.empty() && rest.front()->bytes.begin < setter.bytes.end;
    const bool is_other_kind = parameter.kind != DeclaredKind::unknown &&
                               setter.call->kind == CallKind::floating &&
                               parameter.kind != DeclaredKind::floating;
    const std::size_t size = setter.bytes.end - setter.bytes.begin;
    if (is_overlapped || is_other_kind || (size != parameter.size && parameter.size != 8))
      return std::nullopt;
    if (size == parameter.size) {
      const Value value = value_of(file, setter);
      const bool is_copied = setter.call->kind == CallKind::bytes && !value.type.empty();
      values.push_back(is_copied ? through_temporary(file, value) : value);
    } else if (const auto whole =
                   rest.empty() ? std::nullopt : joined_halves(file, setter, *rest.front())) {
      values.push_back(*whole);
      rest = rest.subspan(1);
    } else if (const auto pointer = low_half_in(*setter.call);
               pointer && !pointer_cut_by(file, *setter.call).empty()) {
      values.push_back(whole_value(file, setter, *pointer, 8));
    } else {
      return std::nullopt;
    }
  }
  for (Value& value : values) {
    value.needs_copy = !(value.is_object || value.is_pointer) || !lasts(file, site, value);
    if (value.needs_copy && value.type.empty()) return std::nullopt;
  }
  return rest.empty() ? std::optional{values} : std::nullopt;
}

std::string pointer_fault_in(const HostFile& file, const Group& calls) {
  for (const Call* call : calls) {
    if (call->node == nullptr || !call->sets_parameter()) continue;
    const std::string place = file.source.place_of(*call->name);
    if (const Tokens pointer = pointer_cut_by(file, *call); !pointer.empty())
      return str_format("{} cuts the pointer {} to 32 bits", place, file.source.text(pointer));
    const std::optional<Expression> object = object_copied_by(*call);
    const std::size_t offset = call->node->children[2]->value.value_or(0);
    if (object && is_wide_address(*object) && offset % 8 != 0 &&
        call->node->children[4]->value == 8)
      return str_format("{} puts the pointer {} at offset {}, which is no multiple of 8", place,
                        file.source.text(object->text), offset);
  }
  return "";
}

}  // namespace gantry::port
