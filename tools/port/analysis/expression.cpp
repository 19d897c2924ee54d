#include "analysis/expression.hpp"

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

/// Whether a macro or skipped text may give the variable that a node names another type.
bool may_be_declared_otherwise(const HostFile& file, const Node& node) {
  if (node.variable == nullptr) return false;
  const CXSourceLocation start =
      clang_getRangeStart(clang_getCursorExtent(clang_getCursorReferenced(node.cursor)));
  unsigned spelled = 0;
  clang_getSpellingLocation(start, nullptr, nullptr, nullptr, &spelled);
  const Source* source = file.source_of(file_of(start));
  return spelled != offset_of(start) ||
         (source != nullptr && source->redeclared.contains(node.name));
}

/// Whether another build may give the expression another type.
bool may_have_other_type(const HostFile& file, const Expression& expression) {
  const auto is_the_projects = [](CXCursor name) {
    return spelling_of(name) != "CUdeviceptr" && !is_in_system_header(name);
  };
  const auto may_differ = [&](const Token& name) {
    return file.macros.by_name.contains(name.text) || file.source.redeclared.contains(name.text);
  };
  return may_be_declared_otherwise(file, *expression.node) ||
         std::ranges::any_of(expression.text, may_differ) ||
         std::ranges::any_of(typedefs_of(*expression.node), is_the_projects);
}

}  // namespace

std::size_t Expression::size() const {
  // The compiler takes a type that it cannot find to be int.
  if (std::ranges::any_of(typedefs_of(*node), clang_isInvalidDeclaration)) return 0;
  return static_cast<std::size_t>(std::max(clang_Type_getSizeOf(node->type()), 0LL));
}

bool Expression::is_scalar() const {
  const CXTypeKind kind = node->type().kind;
  return kind == CXType_Pointer || kind == CXType_Enum ||
         (kind >= CXType_Bool && kind <= CXType_Double);
}

bool Expression::is_floating() const {
  return node->type().kind == CXType_Float || node->type().kind == CXType_Double;
}

bool Expression::is_address() const {
  return node->type().kind == CXType_Pointer ||
         std::ranges::count(typedefs_of(*node), "CUdeviceptr", spelling_of) != 0;
}

bool Expression::is_fixed_object(const HostFile& file) const {
  const CXCursor declaration = clang_getCursorReferenced(node->cursor);
  // A constant need not be defined anywhere.
  const bool is_variable = node->variable != nullptr && clang_Cursor_isBitField(declaration) == 0 &&
                           clang_Cursor_getStorageClass(declaration) != CX_SC_Register &&
                           (node->variable->is_local || !node->value);
  const bool is_element = node->is(CXCursor_ArraySubscriptExpr) || node->is_dereference();
  return (is_variable || is_element) && !may_have_other_type(file, *this);
}

std::string Expression::type_for_copy(const HostFile& file) const {
  const bool is_struct = node->type().kind == CXType_Record && clang_isPODType(node->type()) != 0;
  if ((!is_scalar() && !is_struct) || size() == 0 || may_be_declared_otherwise(file, *node))
    return "";
  const auto spelling = [](CXType type) {
    return to_string(clang_getTypeSpelling(clang_getUnqualifiedType(type)));
  };
  std::string written = spelling(clang_getCursorType(node->cursor));
  // A type that is written in another scope may have another meaning here.
  const auto is_global = [](CXCursor name) {
    return clang_getCursorSemanticParent(name).kind == CXCursor_TranslationUnit;
  };
  const bool is_written_here =
      node->is_cast() || (node->variable != nullptr && node->variable->is_local);
  const bool is_in_scope = is_global(node->function->cursor) &&
                           is_global(clang_getTypeDeclaration(clang_getCursorType(node->cursor)));
  if (is_written_here || is_in_scope || written == "CUdeviceptr") return written;
  return may_have_other_type(file, *this) ? "" : spelling(node->type());
}

Expression Expression::without_casts(std::size_t width) const {
  const bool is_c_cast = text[0].is("(");
  if (!node->is_cast() || (!is_c_cast && !text[0].text.ends_with("_cast")) || size() < 4 ||
      is_floating())
    return *this;
  const Token* operand = is_c_cast ? text[0].after() : text.back().partner;
  const Expression inner{{operand, end_of(text)}, *node->children.back()};
  // A cast between classes may move a pointer.
  const bool may_move = clang_getPointeeType(node->type()).kind == CXType_Record &&
                        clang_getPointeeType(inner.node->type()).kind == CXType_Record;
  const bool has_same_bits = size() == width && inner.size() == width && inner.is_scalar() &&
                             !inner.is_floating() && !may_move;
  return width == 0 || has_same_bits ? inner.without_casts(width) : *this;
}

}  // namespace gantry::port
