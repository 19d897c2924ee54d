#include "syntax.hpp"

#include <algorithm>

#include <gantry/error.hpp>

namespace gantry::port {
namespace {

constexpr const char* prelude_path = "/gantry_stand_ins.h";

std::vector<CXCursor> children_of(CXCursor cursor) {
  std::vector<CXCursor> children;
  clang_visitChildren(
      cursor,
      [](CXCursor child, CXCursor /*parent*/, CXClientData list) {
        static_cast<std::vector<CXCursor>*>(list)->push_back(child);
        return CXChildVisit_Continue;
      },
      &children);
  return children;
}

std::size_t expansion_offset(CXSourceLocation location, CXFile* file = nullptr) {
  unsigned offset = 0;
  clang_getExpansionLocation(location, file, nullptr, nullptr, &offset);
  return offset;
}

std::size_t written_offset(CXSourceLocation location) {
  unsigned offset = 0;
  clang_getFileLocation(location, nullptr, nullptr, nullptr, &offset);
  return offset;
}

std::string entity_of(CXCursor cursor) {
  const CXCursor declaration = clang_getCanonicalCursor(clang_getCursorReferenced(cursor));
  if (clang_isDeclaration(clang_getCursorKind(declaration)) == 0) return "";
  CXFile file = nullptr;
  const std::size_t offset = expansion_offset(clang_getCursorLocation(declaration), &file);
  return taken(clang_getCursorSpelling(declaration)) + "@" + std::to_string(offset) + "@" +
         taken(clang_getFileName(file));
}

template <class Result, class Read>
std::optional<Result> evaluated(CXCursor cursor, CXEvalResultKind kind, Read read) {
  if (clang_isExpression(cursor.kind) == 0) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> result{clang_Cursor_Evaluate(cursor),
                                                      clang_EvalResult_dispose};
  return result && clang_EvalResult_getKind(result.get()) == kind
             ? std::optional<Result>{read(result.get())}
             : std::nullopt;
}

}  // namespace

bool Node::is_wrapper() const {
  if (is(CXCursor_ParenExpr)) return children.size() == 1;
  return is(CXCursor_UnexposedExpr) && children.size() == 1 &&
         clang_equalRanges(clang_getCursorExtent(cursor),
                           clang_getCursorExtent(children[0]->cursor)) != 0;
}

const Node& Node::bare() const { return is_wrapper() ? children[0]->bare() : *this; }

const Node& Node::uncast() const {
  const bool is_cast = is(CXCursor_CStyleCastExpr) || (kind >= CXCursor_CXXStaticCastExpr &&
                                                       kind <= CXCursor_CXXFunctionalCastExpr);
  return (is_wrapper() || is_cast) && !children.empty() ? children.back()->uncast() : *this;
}

const Node& Node::user() const {
  if (parent == nullptr) return *this;
  return parent->is_wrapper() ? parent->user() : *parent;
}

bool Node::is_call() const {
  return is(CXCursor_CallExpr) || (is(CXCursor_UnexposedExpr) && !is_wrapper() && !name.empty());
}

const Node* Node::written() const {
  const bool writes = is(CXCursor_CompoundAssignOperator) ||
                      (is(CXCursor_BinaryOperator) && name == "=") ||
                      (is(CXCursor_UnaryOperator) && (name == "++" || name == "--"));
  return writes && !children.empty() ? &children[0]->bare() : nullptr;
}

std::optional<std::int64_t> Node::constant() const {
  // Clang would fold `(f(), 1)`, and pass over the call.
  if (any([](const Node& node) { return node.is_call() || node.written() != nullptr; }))
    return std::nullopt;
  return evaluated<std::int64_t>(cursor, CXEval_Int, clang_EvalResult_getAsLongLong);
}

std::optional<std::string> Node::string() const {
  const Node& literal = uncast();
  if (!literal.is(CXCursor_StringLiteral)) return std::nullopt;
  const std::string quoted = taken(clang_getCursorSpelling(literal.cursor));
  return quoted.substr(1, quoted.size() - 2);
}

ValueType Node::type() const { return describe(clang_getCursorType(cursor)); }

ValueType Node::pointee_type() const {
  return describe(clang_getPointeeType(clang_getCursorType(cursor)));
}

bool Node::is_function_handle() const {
  return taken(clang_getTypeSpelling(clang_getCanonicalType(clang_getCursorType(cursor))))
             .find("CUfunc_st") != std::string::npos;
}

bool Node::is_local() const {
  const CXCursor declaration = clang_getCursorReferenced(cursor);
  return declaration.kind == CXCursor_ParmDecl ||
         (declaration.kind == CXCursor_VarDecl &&
          clang_Cursor_hasVarDeclGlobalStorage(declaration) == 0);
}

bool Node::is_reference() const {
  return clang_getCanonicalType(clang_getCursorType(clang_getCursorReferenced(cursor))).kind ==
         CXType_LValueReference;
}

Range spelled_range(const Node& node) {
  const CXSourceRange extent = clang_getCursorExtent(node.cursor);
  return {written_offset(clang_getRangeStart(extent)), written_offset(clang_getRangeEnd(extent))};
}

const Node* Syntax::convert(CXCursor cursor, const Node* parent) {
  Node& node = nodes_.emplace_back(Node{cursor, cursor.kind, parent});
  const CXSourceRange extent = clang_getCursorExtent(cursor);
  node.range = {expansion_offset(clang_getRangeStart(extent)),
                expansion_offset(clang_getRangeEnd(extent))};
  const auto macro = macro_uses.find(node.range.end);
  if (macro != macro_uses.end() && (written_offset(clang_getRangeEnd(extent)) != node.range.end ||
                                    node.range.begin == node.range.end))
    node.range.end = macro->second;
  node.spelled = written_offset(clang_getCursorLocation(cursor));
  for (const CXCursor child : children_of(cursor)) {
    if (clang_isReference(child.kind) == 0 || child.kind == CXCursor_LabelRef ||
        child.kind == CXCursor_OverloadedDeclRef)
      node.children.push_back(convert(child, &node));
  }

  if (node.is(CXCursor_BinaryOperator) || node.is(CXCursor_CompoundAssignOperator)) {
    node.name =
        taken(clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(cursor)));
  } else if (node.is(CXCursor_UnaryOperator)) {
    node.name = taken(clang_getUnaryOperatorKindSpelling(clang_getCursorUnaryOperatorKind(cursor)));
  } else if (!node.is(CXCursor_UnexposedExpr)) {
    node.name = taken(clang_getCursorSpelling(cursor));
    node.entity = entity_of(cursor);
  }
  // A call that did not compile has no callee, but starts with a name and a parenthesis.
  if ((node.is(CXCursor_UnexposedExpr) && !node.is_wrapper()) ||
      (node.is(CXCursor_CallExpr) && node.name.empty())) {
    const Token* first = source.token_from(written_offset(clang_getRangeStart(extent)));
    if (!first->text.empty() && first[1].text == "(") node.name = first->text;
  }
  if (is_function(node.kind) && !node.children.empty() &&
      node.children.back()->is(CXCursor_CompoundStmt))
    functions.push_back(&node);
  return &node;
}

void Syntax::read_top_level(CXCursor cursor) {
  CXFile file = nullptr;
  const CXSourceRange extent = clang_getCursorExtent(cursor);
  const std::size_t start = expansion_offset(clang_getRangeStart(extent), &file);
  if (cursor.kind == CXCursor_InclusionDirective && clang_getIncludedFile(cursor) == nullptr)
    missing_headers.push_back(taken(clang_getCursorSpelling(cursor)));
  if (cursor.kind == CXCursor_MacroDefinition || taken(clang_getFileName(file)) == prelude_path)
    macros.insert(taken(clang_getCursorSpelling(cursor)));
  global_names.insert(taken(clang_getCursorSpelling(cursor)));
  if (clang_File_isEqual(file, file_) != 0) {
    if (cursor.kind == CXCursor_MacroExpansion)
      macro_uses[start] = written_offset(clang_getRangeEnd(extent));
  } else if (clang_isDeclaration(cursor.kind) != 0 &&
             clang_Location_isInSystemHeader(clang_getCursorLocation(cursor)) == 0) {
    clang_visitChildren(
        cursor,
        [](CXCursor child, CXCursor /*parent*/, CXClientData names) {
          const std::string name =
              child.kind == CXCursor_CallExpr ? taken(clang_getCursorSpelling(child)) : "";
          if (name.starts_with("cu"))
            static_cast<std::vector<std::string>*>(names)->push_back(name);
          return CXChildVisit_Recurse;
        },
        &calls_in_headers);
  }
}

void Syntax::read_tokens(Source& text, CXFile file) {
  const auto range_of = [](CXSourceRange range) {
    return Range{written_offset(clang_getRangeStart(range)),
                 written_offset(clang_getRangeEnd(range))};
  };
  CXToken* tokens = nullptr;
  unsigned count = 0;
  clang_tokenize(unit_.get(),
                 clang_getRange(clang_getLocationForOffset(unit_.get(), file, 0),
                                clang_getLocationForOffset(
                                    unit_.get(), file, static_cast<unsigned>(text.bytes.size()))),
                 &tokens, &count);
  std::vector<Range> ranges;
  for (unsigned i = 0; i < count; ++i) {
    if (clang_getTokenKind(tokens[i]) != CXToken_Comment)
      ranges.push_back(range_of(clang_getTokenExtent(unit_.get(), tokens[i])));
  }
  clang_disposeTokens(unit_.get(), tokens, count);

  CXSourceRangeList* list = clang_getSkippedRanges(unit_.get(), file);
  std::vector<Range> skipped(list->count);
  std::transform(list->ranges, list->ranges + list->count, skipped.begin(), range_of);
  clang_disposeSourceRangeList(list);
  text.set_tokens(ranges, skipped);
}

void Syntax::read_diagnostics() {
  for (unsigned i = 0; i < clang_getNumDiagnostics(unit_.get()); ++i) {
    const std::shared_ptr<void> diagnostic{clang_getDiagnostic(unit_.get(), i),
                                           clang_disposeDiagnostic};
    const std::string message = taken(clang_getDiagnosticSpelling(diagnostic.get()));
    if (!message.starts_with("use of undeclared identifier '") &&
        !message.starts_with("unknown type name '"))
      continue;
    const std::size_t start = message.find('\'') + 1;
    undeclared.insert(message.substr(start, message.find('\'', start) - start));
  }
}

void Syntax::read_header_functions() {
  // Converting adds nodes and functions, which are not the file's.
  const std::size_t own_functions = functions.size();
  std::vector<Node> calls;
  std::ranges::copy_if(nodes_, std::back_inserter(calls),
                       [](const Node& node) { return node.is(CXCursor_CallExpr); });
  for (const Node& call : calls) {
    if (header_functions_.contains(call.entity)) continue;
    const CXCursor definition = clang_getCursorDefinition(clang_getCursorReferenced(call.cursor));
    const CXSourceLocation location = clang_getCursorLocation(definition);
    if (!is_function(definition.kind) || clang_Location_isInSystemHeader(location) != 0 ||
        clang_Location_isFromMainFile(location) != 0)
      continue;
    const Node* function = convert(definition, nullptr);
    if (!function->children.empty() && function->children.back()->is(CXCursor_CompoundStmt))
      header_functions_[call.entity] = function;
  }
  functions.resize(own_functions);
}

Syntax::Syntax(const std::string& path, Source& text, const std::vector<std::string>& flags,
               const std::string& prelude)
    : source(text),
      is_c(path.ends_with(".c")),
      index_(clang_createIndex(0, 0), clang_disposeIndex) {
  std::vector<const char*> words;
  for (const std::string& flag : flags) {
    const bool names_language =
        flag.starts_with("-x") || (!words.empty() && std::string_view{words.back()} == "-x");
    if (names_language && flag != "-x") is_c = flag == "c" || flag == "-xc";
    words.push_back(flag.c_str());
  }
  words.insert(words.end(), {"-include", prelude_path});
  CXUnsavedFile contents[] = {{path.c_str(), text.bytes.data(), text.bytes.size()},
                              {prelude_path, prelude.c_str(), prelude.size()}};
  CXTranslationUnit unit = nullptr;
  clang_parseTranslationUnit2(
      index_.get(), path.c_str(), words.data(), static_cast<int>(words.size()), contents, 2,
      CXTranslationUnit_DetailedPreprocessingRecord | CXTranslationUnit_KeepGoing, &unit);
  if (unit == nullptr)
    throw Error(path + ": libclang cannot parse it as C or C++ with these flags");
  unit_ = {unit, clang_disposeTranslationUnit};
  file_ = clang_getFile(unit, path.c_str());
  read_tokens(text, file_);

  const std::vector<CXCursor> all = children_of(clang_getTranslationUnitCursor(unit));
  for (const CXCursor cursor : all) read_top_level(cursor);
  for (const CXCursor cursor : all) {
    CXFile file = nullptr;
    expansion_offset(clang_getCursorLocation(cursor), &file);
    if (clang_isDeclaration(cursor.kind) != 0 && clang_File_isEqual(file, file_) != 0)
      top_level.push_back(convert(cursor, nullptr));
  }
  read_header_functions();
  read_diagnostics();
}

const Node* Syntax::any_definition_of(const Node& call) const {
  const auto found = header_functions_.find(call.entity);
  return found != header_functions_.end() ? found->second : definition_of(call);
}

const Node* Syntax::definition_of(const Node& call) const {
  const auto found = std::ranges::find_if(functions, [&](const Node* function) {
    return call.entity.empty() ? function->name == call.name : function->entity == call.entity;
  });
  return found != functions.end() ? *found : nullptr;
}

}  // namespace gantry::port
