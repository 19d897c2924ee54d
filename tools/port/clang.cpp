#include "clang.hpp"

#include <algorithm>

#include <gantry/error.hpp>

namespace gantry::port {
namespace {

Range written_range(CXSourceRange range) {
  return {written_offset(clang_getRangeStart(range)), written_offset(clang_getRangeEnd(range))};
}

CXFile file_of(CXSourceLocation location) {
  CXFile file = nullptr;
  clang_getFileLocation(location, &file, nullptr, nullptr, nullptr);
  return file;
}

}  // namespace

std::string to_string(CXString string) {
  const char* text = clang_getCString(string);
  std::string copy = text != nullptr ? text : "";
  clang_disposeString(string);
  return copy;
}

std::string spelling_of(CXCursor cursor) { return to_string(clang_getCursorSpelling(cursor)); }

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

std::size_t written_offset(CXSourceLocation location) {
  unsigned offset = 0;
  clang_getFileLocation(location, nullptr, nullptr, nullptr, &offset);
  return offset;
}

Range written_range(CXCursor cursor) { return written_range(clang_getCursorExtent(cursor)); }

TranslationUnit::TranslationUnit(const std::string& path, const std::string& contents,
                                 const std::vector<std::string>& flags)
    : index_(clang_createIndex(0, 0), clang_disposeIndex) {
  std::vector<const char*> words(flags.size());
  std::ranges::transform(flags, words.begin(), &std::string::c_str);
  CXUnsavedFile unsaved{path.c_str(), contents.data(), contents.size()};
  CXTranslationUnit unit = nullptr;
  clang_parseTranslationUnit2(
      index_.get(), path.c_str(), words.data(), static_cast<int>(words.size()), &unsaved, 1,
      CXTranslationUnit_DetailedPreprocessingRecord | CXTranslationUnit_KeepGoing, &unit);
  if (unit == nullptr)
    throw Error(path + ": libclang cannot parse it as C or C++ with these flags");
  unit_ = {unit, clang_disposeTranslationUnit};
  file_ = clang_getFile(unit, path.c_str());

  const std::shared_ptr<CXSourceRangeList> skipped{clang_getSkippedRanges(unit, file_),
                                                   clang_disposeSourceRangeList};
  for (const CXSourceRange range : std::span{skipped->ranges, skipped->count})
    skipped_.push_back(written_range(range));
  std::ranges::sort(skipped_);
  read_top_level();
  read_errors();
}

void TranslationUnit::read_top_level() {
  for (const CXCursor cursor : children_of(clang_getTranslationUnitCursor(unit_.get()))) {
    if (cursor.kind == CXCursor_InclusionDirective && clang_getIncludedFile(cursor) == nullptr)
      missing_headers.push_back(spelling_of(cursor));
    if (cursor.kind != CXCursor_MacroExpansion) global_names.insert(spelling_of(cursor));
    if (cursor.kind == CXCursor_LinkageSpec) {
      for (const CXCursor inner : children_of(cursor)) global_names.insert(spelling_of(inner));
    }
    const bool is_own =
        clang_File_isEqual(file_of(clang_getRangeEnd(clang_getCursorExtent(cursor))), file_) != 0;
    if (is_own && clang_isDeclaration(cursor.kind) != 0) declarations.push_back(cursor);
  }
}

void TranslationUnit::read_errors() {
  const std::shared_ptr<void> all{clang_getDiagnosticSetFromTU(unit_.get()),
                                  clang_disposeDiagnosticSet};
  for (unsigned i = 0; i < clang_getNumDiagnosticsInSet(all.get()); ++i) {
    CXDiagnostic diagnostic = clang_getDiagnosticInSet(all.get(), i);
    if (clang_getDiagnosticSeverity(diagnostic) < CXDiagnostic_Error) continue;
    const CXSourceLocation location = clang_getDiagnosticLocation(diagnostic);
    const bool is_own = clang_File_isEqual(file_of(location), file_) != 0;
    const std::string message = to_string(clang_getDiagnosticSpelling(diagnostic));
    errors.push_back({message, is_own ? written_offset(location) : std::string::npos});
    const std::string option = to_string(clang_getDiagnosticOption(diagnostic, nullptr));
    if (message.starts_with("use of undeclared identifier '") ||
        option == "-Wimplicit-function-declaration") {
      const std::size_t start = message.find('\'') + 1;
      undeclared.insert(message.substr(start, message.find('\'', start) - start));
    }
  }
}

Lexed TranslationUnit::lex(CXFile file) const {
  std::size_t size = 0;
  const char* contents = clang_getFileContents(unit_.get(), file, &size);
  Lexed lexed{{contents, size}, {}};
  const CXSourceRange whole =
      clang_getRange(clang_getLocationForOffset(unit_.get(), file, 0),
                     clang_getLocationForOffset(unit_.get(), file, static_cast<unsigned>(size)));
  CXToken* tokens = nullptr;
  unsigned count = 0;
  clang_tokenize(unit_.get(), whole, &tokens, &count);
  for (const CXToken token : std::span{tokens, count}) {
    if (clang_getTokenKind(token) == CXToken_Comment) continue;
    Range range = written_range(clang_getTokenExtent(unit_.get(), token));
    // A token at the very start of a continued line begins at the backslash.
    while (contents[range.begin] == '\\' && range.end > range.begin + 1)
      range.begin =
          std::min(lexed.contents.find_first_not_of(" \t\r\n", range.begin + 1), range.end - 1);
    lexed.tokens.push_back(range);
  }
  clang_disposeTokens(unit_.get(), tokens, count);
  return lexed;
}

std::vector<Lexed> TranslationUnit::lex_headers() const {
  std::vector<CXFile> files;
  clang_getInclusions(
      unit_.get(),
      [](CXFile file, CXSourceLocation* /*stack*/, unsigned depth, CXClientData list) {
        auto& all = *static_cast<std::vector<CXFile>*>(list);
        if (depth != 0 && std::ranges::count(all, file) == 0) all.push_back(file);
      },
      &files);
  std::vector<Lexed> headers;
  for (CXFile file : files) {
    if (clang_Location_isInSystemHeader(clang_getLocationForOffset(unit_.get(), file, 0)) == 0)
      headers.push_back(lex(file));
  }
  return headers;
}

bool TranslationUnit::is_skipped(std::size_t offset) const {
  const auto range = std::ranges::upper_bound(skipped_, offset, {}, &Range::end);
  return range != skipped_.end() && range->holds(offset);
}

}  // namespace gantry::port
