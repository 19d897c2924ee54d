#include "semantics.hpp"

#include <algorithm>
#include <ranges>

#include "syntax.hpp"

namespace gantry::port {
namespace {

bool is_implicit_conversion(CXCursor cursor) {
  if (cursor.kind != CXCursor_UnexposedExpr) return false;
  const std::vector<CXCursor> children = children_of(cursor);
  return children.size() == 1 &&
         clang_equalRanges(clang_getCursorExtent(cursor), clang_getCursorExtent(children[0])) != 0;
}

/// An operator's spelling; empty for any other cursor.
std::string operator_of(CXCursor cursor) {
  if (cursor.kind == CXCursor_UnaryOperator)
    return to_string(clang_getUnaryOperatorKindSpelling(clang_getCursorUnaryOperatorKind(cursor)));
  if (cursor.kind != CXCursor_BinaryOperator) return "";
  return to_string(clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(cursor)));
}

CXType canonical_type_of(CXCursor cursor) {
  return clang_getCanonicalType(clang_getCursorType(cursor));
}

Expression::Kind kind_of(CXType canonical) {
  if (canonical.kind == CXType_Pointer) return Expression::Kind::pointer;
  if (canonical.kind == CXType_Float || canonical.kind == CXType_Double)
    return Expression::Kind::floating;
  const bool is_integer = canonical.kind == CXType_Enum ||
                          (canonical.kind >= CXType_Bool && canonical.kind <= CXType_LongLong);
  return is_integer ? Expression::Kind::integer : Expression::Kind::other;
}

std::pair<std::size_t, std::string> place_of(CXCursor cursor) {
  return {written_offset(clang_getCursorLocation(cursor)), spelling_of(cursor)};
}

bool is_local(CXCursor declaration) {
  return declaration.kind == CXCursor_ParmDecl ||
         (declaration.kind == CXCursor_VarDecl &&
          clang_Cursor_hasVarDeclGlobalStorage(declaration) == 0);
}

bool is_written_by_macro(CXCursor declaration) {
  unsigned spelled = 0;
  const CXSourceLocation start = clang_getRangeStart(clang_getCursorExtent(declaration));
  clang_getSpellingLocation(start, nullptr, nullptr, nullptr, &spelled);
  return spelled != written_offset(start);
}

bool is_object(CXCursor cursor) {
  if (cursor.kind == CXCursor_ArraySubscriptExpr ||
      (cursor.kind == CXCursor_UnaryOperator && operator_of(cursor) == "*"))
    return true;
  if (cursor.kind != CXCursor_DeclRefExpr && cursor.kind != CXCursor_MemberRefExpr) return false;
  const CXCursor declaration = clang_getCursorReferenced(cursor);
  if (declaration.kind == CXCursor_FieldDecl) return clang_Cursor_isBitField(declaration) == 0;
  if (is_local(declaration)) return clang_Cursor_getStorageClass(declaration) != CX_SC_Register;
  // A class's constant need not be defined anywhere.
  return declaration.kind == CXCursor_VarDecl &&
         clang_isConstQualifiedType(canonical_type_of(declaration)) == 0;
}

/// True of `sizeof`, `alignof` and a legacy call, whose arguments a template has not yet converted.
bool only_reads_operands(CXCursor cursor) {
  if (cursor.kind != CXCursor_CallExpr) return cursor.kind == CXCursor_UnaryExpr;
  const CXCursor callee = clang_getCursorReferenced(children_of(cursor).front());
  return legacy_functions.contains(spelling_of(callee));
}

/// Follows the typedefs of a type, and notes what they tell.
void read_typedefs(CXType type, Expression& expression) {
  for (CXCursor name = clang_getTypeDeclaration(type);
       name.kind == CXCursor_TypedefDecl || name.kind == CXCursor_TypeAliasDecl;
       name = clang_getTypeDeclaration(clang_getTypedefDeclUnderlyingType(name))) {
    const bool is_device_pointer = spelling_of(name) == "CUdeviceptr";
    expression.is_address = expression.is_address || is_device_pointer;
    if (!is_device_pointer && clang_Location_isInSystemHeader(clang_getCursorLocation(name)) == 0)
      expression.is_fixed_type = false;
    // The compiler takes a type that it cannot find to be int.
    if (clang_isInvalidDeclaration(name) != 0) expression.size = 0;
  }
}

}  // namespace

Semantics::Semantics(const TranslationUnit& unit) : unit_(unit) {
  std::vector<CXCursor> parents;
  for (const CXCursor declaration : unit.declarations) visit(declaration, parents);
}

void Semantics::visit(CXCursor cursor, std::vector<CXCursor>& parents) {
  if (clang_isExpression(cursor.kind) != 0 && cursor.kind != CXCursor_UnexposedExpr) {
    const auto [known, is_new] = expressions_.try_emplace(written_range(cursor), cursor);
    // A class is passed through a copy constructor that has the same text.
    if (!is_new && known->second.kind == CXCursor_CallExpr && is_object(cursor))
      known->second = cursor;
  }
  if (is_local(cursor)) {
    const CXType type = canonical_type_of(cursor);
    const bool is_scalar = kind_of(type) != Expression::Kind::other;
    const bool is_own_array = type.kind == CXType_ConstantArray && cursor.kind == CXCursor_VarDecl;
    const Place place = place_of(cursor);
    const Variable variable{place.second, place.first,
                            is_scalar || type.kind == CXType_Record || is_own_array, is_scalar};
    mentions_[place] = &variables_.try_emplace(place, variable).first->second;
    writes_[place.second].insert(place.first);  // It hides any other of its name.
  } else if (cursor.kind == CXCursor_VarDecl) {
    writes_[spelling_of(cursor)].insert(place_of(cursor).first);
  } else if (cursor.kind == CXCursor_DeclRefExpr || cursor.kind == CXCursor_MemberRefExpr) {
    note_mention(cursor, parents);
  }
  parents.push_back(cursor);
  for (const CXCursor child : children_of(cursor)) visit(child, parents);
  parents.pop_back();
}

void Semantics::note_mention(CXCursor cursor, std::span<const CXCursor> parents) {
  const Place place = place_of(cursor);
  if (place.second.empty()) return;
  const CXCursor declaration = clang_getCursorReferenced(cursor);
  const auto found =
      is_local(declaration) ? variables_.find(place_of(declaration)) : variables_.end();
  Variable* variable = found != variables_.end() ? &found->second : nullptr;
  mentions_[place] = variable;
  const Use use =
      declaration.kind == CXCursor_EnumConstantDecl ? Use::read : use_of(cursor, parents);
  if (use != Use::read)
    writes_[(cursor.kind == CXCursor_MemberRefExpr ? "." : "") + place.second].insert(place.first);
  if (variable == nullptr) return;
  variable->mentions.insert(place.first);
  const auto captures = [&](CXCursor parent) {
    return parent.kind == CXCursor_LambdaExpr &&
           !written_range(parent).holds(variable->declared_at);
  };
  if (use == Use::escape || std::ranges::any_of(parents, captures)) variable->is_plain = false;
}

Semantics::Use Semantics::use_of(CXCursor cursor, std::span<const CXCursor> parents) const {
  if (parents.empty()) return Use::read;
  const CXCursor parent = parents.back();
  const auto outer = parents.first(parents.size() - 1);
  const bool is_field = parent.kind == CXCursor_MemberRefExpr &&
                        clang_getCursorReferenced(parent).kind == CXCursor_FieldDecl;
  if (parent.kind == CXCursor_ParenExpr || is_field) return use_of(parent, outer);
  const bool is_array = canonical_type_of(cursor).kind == CXType_ConstantArray;
  if (is_array && !outer.empty() && outer.back().kind == CXCursor_ArraySubscriptExpr)
    return use_of(outer.back(), outer.first(outer.size() - 1));
  if (only_reads_operands(parent)) return Use::read;

  const auto reversed = std::views::reverse(parents);
  const auto call = std::ranges::find(reversed, CXCursor_CallExpr, &CXCursor::kind);
  const std::string callee = call != reversed.end() ? spelling_of(*call) : "";
  const std::string operation = operator_of(parent);
  // In C, the use of a macro that is missing reads as a call.
  if (unit_.undeclared.contains(callee) && !callee.starts_with("cu")) return Use::escape;
  if (is_implicit_conversion(parent)) {
    // What binds a const reference only adds const.
    const bool is_loaded = kind_of(canonical_type_of(cursor)) != Expression::Kind::other &&
                           clang_isConstQualifiedType(clang_getCursorType(parent)) == 0;
    const bool adds_const = clang_isConstQualifiedType(clang_getCursorType(parent)) != 0;
    return is_loaded || (adds_const && !is_array) ? Use::read : Use::escape;
  }
  if (operation == "&" && parent.kind == CXCursor_UnaryOperator) {
    // The driver keeps no address of the host's that it is given for a value.
    if (callee == "cuParamSetv") return Use::read;
    return callee.starts_with("cu") && !callee.ends_with("Async") ? Use::write : Use::escape;
  }
  const bool is_assigned = parent.kind == CXCursor_CompoundAssignOperator || operation == "=" ||
                           operation == "++" || operation == "--";
  return is_assigned ? Use::write : Use::escape;
}

Expression Semantics::expression(Tokens tokens) const {
  const auto found = tokens.empty() ? expressions_.end() : expressions_.find(range_of(tokens));
  if (found == expressions_.end()) return {};
  const CXCursor cursor = found->second;
  const CXType type = clang_getCursorType(cursor);
  const CXType canonical = clang_getCanonicalType(type);
  const CXCursor declaration = clang_getCursorReferenced(cursor);
  Expression result{
      .kind = kind_of(canonical),
      .size = static_cast<std::size_t>(std::max(clang_Type_getSizeOf(type), 0LL)),
      .is_signed = canonical.kind == CXType_Enum ||
                   (canonical.kind >= CXType_Char_S && canonical.kind <= CXType_LongLong),
      .is_address = canonical.kind == CXType_Pointer,
      .is_const = clang_isConstQualifiedType(canonical) != 0 ||
                  clang_isVolatileQualifiedType(canonical) != 0,
      .is_object = is_object(cursor)};
  const bool is_by_macro = result.is_object && clang_isDeclaration(declaration.kind) != 0 &&
                           is_written_by_macro(declaration);
  result.is_fixed_type = !is_by_macro;
  read_typedefs(type, result);
  const bool can_be_copied = result.kind != Expression::Kind::other ||
                             (canonical.kind == CXType_Record && clang_isPODType(canonical) != 0);
  if (can_be_copied && !is_by_macro && result.size != 0)
    result.type = to_string(clang_getTypeSpelling(clang_getUnqualifiedType(type)));
  const bool is_cast =
      cursor.kind == CXCursor_CStyleCastExpr ||
      (cursor.kind >= CXCursor_CXXStaticCastExpr && cursor.kind <= CXCursor_CXXFunctionalCastExpr);
  if (is_cast) result.operand = written_range(children_of(cursor).back());
  return result;
}

std::optional<std::size_t> Semantics::constant(Tokens tokens) const {
  const auto found = tokens.empty() ? expressions_.end() : expressions_.find(range_of(tokens));
  if (found == expressions_.end()) return std::nullopt;
  const std::shared_ptr<void> result{clang_Cursor_Evaluate(found->second),
                                     clang_EvalResult_dispose};
  if (!result || clang_EvalResult_getKind(result.get()) != CXEval_Int) return std::nullopt;
  const auto value = static_cast<std::size_t>(clang_EvalResult_getAsLongLong(result.get()));
  return value <= UINT32_MAX ? std::optional{value} : std::nullopt;
}

const Variable* Semantics::variable(const Token& token) const {
  const auto found = mentions_.find({token.range.begin, std::string(token.text)});
  return found != mentions_.end() ? found->second : nullptr;
}

bool Semantics::knows(const Token& token) const {
  return mentions_.contains({token.range.begin, std::string(token.text)});
}

bool Semantics::is_written(std::string_view name, Range range, bool is_member) const {
  const auto found = writes_.find((is_member ? "." : "") + std::string(name));
  if (found == writes_.end()) return false;
  const auto next = found->second.lower_bound(range.begin);
  return next != found->second.end() && *next < range.end;
}

}  // namespace gantry::port
