#pragma once

#include <memory>
#include <set>

#include <clang-c/Index.h>

#include "source.hpp"

namespace gantry::port {

/// A copy; the string is disposed of.
std::string to_string(CXString string);
std::string spelling_of(CXCursor cursor);
std::vector<CXCursor> children_of(CXCursor cursor);

/// Where it is written. For what a macro's definition supplies, that is where the macro is used.
std::size_t written_offset(CXSourceLocation location);
Range written_range(CXCursor cursor);

struct CompilerError {
  std::string message;
  std::size_t offset;  ///< in the file; `npos` if it is in a header
};

/// A file as libclang reads it. Missing headers and other errors are tolerated.
class TranslationUnit {
 public:
  TranslationUnit(const std::string& path, const std::string& contents,
                  const std::vector<std::string>& flags);

  [[nodiscard]] Lexed lex_file() const { return lex(file_); }
  /// Each header that is not the system's.
  [[nodiscard]] std::vector<Lexed> lex_headers() const;
  /// Whether these flags leave the text out.
  [[nodiscard]] bool is_skipped(std::size_t offset) const;

  std::vector<CXCursor> declarations;  ///< the file's own
  std::set<std::string> global_names;  ///< of all that is declared or defined at file scope
  std::vector<std::string> missing_headers;
  std::vector<CompilerError> errors;
  std::set<std::string, std::less<>> undeclared;

 private:
  [[nodiscard]] Lexed lex(CXFile file) const;
  void read_top_level();
  void read_errors();

  std::shared_ptr<void> index_;
  std::shared_ptr<CXTranslationUnitImpl> unit_;
  CXFile file_ = nullptr;
  std::vector<Range> skipped_;
};

}  // namespace gantry::port
