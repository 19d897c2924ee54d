#include "types.hpp"

namespace gantry::port {
namespace {

CXCursor declaration_of(CXType type) {
  while (type.kind == CXType_Pointer) type = clang_getPointeeType(type);
  return clang_getTypeDeclaration(type);
}

/// Whether its name means the same at the top of any function.
bool is_global(CXType type) {
  const CXCursor declaration = declaration_of(type);
  CXCursor scope = clang_getCursorSemanticParent(declaration);
  while (scope.kind == CXCursor_LinkageSpec) scope = clang_getCursorSemanticParent(scope);
  return declaration.kind == CXCursor_NoDeclFound || scope.kind == CXCursor_TranslationUnit;
}

/// Whether it, or an argument of its template, is private or a function's own.
bool is_hidden(CXType type) {
  const CXCursor declaration = declaration_of(type);
  const CXType named = clang_getCursorType(declaration);
  for (int i = 0; i < clang_Type_getNumTemplateArguments(named); ++i) {
    const CXType argument = clang_Type_getTemplateArgumentAsType(named, static_cast<unsigned>(i));
    if (argument.kind != CXType_Invalid && is_hidden(argument)) return true;
  }
  const CX_CXXAccessSpecifier access = clang_getCXXAccessSpecifier(declaration);
  return is_function(clang_getCursorSemanticParent(declaration).kind) || access == CX_CXXPrivate ||
         access == CX_CXXProtected;
}

/// The compiler puts `int` for a type that it does not know.
bool is_guessed(CXType type) {
  if (type.kind == CXType_Elaborated) return is_guessed(clang_Type_getNamedType(type));
  const CXCursor declaration = clang_getTypeDeclaration(type);
  return clang_isInvalidDeclaration(declaration) != 0 ||
         (type.kind == CXType_Typedef &&
          is_guessed(clang_getTypedefDeclUnderlyingType(declaration)));
}

bool is_device_pointer(CXType type) {
  if (type.kind == CXType_Elaborated) return is_device_pointer(clang_Type_getNamedType(type));
  return type.kind == CXType_Typedef &&
         (taken(clang_getTypedefName(type)) == "CUdeviceptr" ||
          is_device_pointer(clang_getTypedefDeclUnderlyingType(clang_getTypeDeclaration(type))));
}

bool has_fixed_field(CXType record) {
  bool found = false;
  clang_Type_visitFields(
      record,
      [](CXCursor field, CXClientData result) {
        CXType type = clang_getCanonicalType(clang_getCursorType(field));
        bool is_fixed =
            is_guessed(clang_getCursorType(field)) || clang_isConstQualifiedType(type) != 0;
        while (type.kind == CXType_ConstantArray) type = clang_getArrayElementType(type);
        is_fixed = is_fixed || (type.kind == CXType_Record && has_fixed_field(type));
        *static_cast<bool*>(result) = is_fixed;
        return is_fixed ? CXVisit_Break : CXVisit_Continue;
      },
      &found);
  return found;
}

std::size_t place_of_declaration(CXType type) {
  const CXSourceLocation location = clang_getCursorLocation(declaration_of(type));
  unsigned offset = 0;
  clang_getExpansionLocation(location, nullptr, nullptr, nullptr, &offset);
  return clang_Location_isFromMainFile(location) != 0 ? offset : 0;
}

}  // namespace

std::string taken(CXString string) {
  const char* characters = clang_getCString(string);
  std::string copy = characters != nullptr ? characters : "";
  clang_disposeString(string);
  return copy;
}

bool is_function(CXCursorKind kind) {
  return kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod ||
         kind == CXCursor_Constructor || kind == CXCursor_Destructor ||
         kind == CXCursor_FunctionTemplate;
}

ValueType describe(CXType written) {
  using enum ValueType::Kind;
  if (written.kind == CXType_Invalid) return {};
  const CXType canonical = clang_getUnqualifiedType(clang_getCanonicalType(written));
  const CXTypeKind kind = canonical.kind;
  const bool is_integer = (kind >= CXType_Bool && kind <= CXType_Int128) || kind == CXType_Enum;
  // libclang crashes if it is asked for the size of a placeholder, such as an unknown name's type.
  const bool has_size = is_integer || kind == CXType_Float || kind == CXType_Double ||
                        kind == CXType_Pointer || kind == CXType_Record;
  const long long size = has_size && !is_guessed(written) ? clang_Type_getSizeOf(canonical) : 0;
  if (size <= 0) return {};

  ValueType type{.spelling = taken(clang_getTypeSpelling(clang_getUnqualifiedType(written))),
                 .size = static_cast<std::size_t>(size),
                 .align = static_cast<std::size_t>(clang_Type_getAlignOf(written)),
                 .is_signed = kind >= CXType_Char_S && kind <= CXType_Int128};
  type.kind = is_integer                                                 ? integer
              : kind == CXType_Float || kind == CXType_Double            ? floating
              : kind == CXType_Pointer                                   ? pointer
              : kind == CXType_Record && clang_isPODType(canonical) != 0 ? record
                                                                         : other;
  type.is_address = type.kind == pointer || is_device_pointer(written);
  type.full_spelling = taken(clang_getTypeSpelling(canonical));
  type.declared_at = place_of_declaration(written);
  // The new declarations come before the function's own.
  if ((!is_global(written) && !type.spelling.starts_with("std::")) ||
      type.spelling.find('(') != std::string::npos)
    type.spelling = type.full_spelling;
  if (type.kind == other || (type.kind == record && has_fixed_field(canonical)) ||
      is_hidden(canonical) || type.spelling.find_first_of("([") != std::string::npos)
    type.spelling.clear();
  return type;
}

}  // namespace gantry::port
