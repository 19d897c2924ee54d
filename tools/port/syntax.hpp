#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include <clang-c/Index.h>

#include "source.hpp"
#include "types.hpp"

// What libclang makes of a file, as a tree with parents.
namespace gantry::port {

struct Node {
  [[nodiscard]] bool is(CXCursorKind wanted) const { return kind == wanted; }
  /// Past parentheses and implicit conversions.
  [[nodiscard]] const Node& bare() const;
  /// Past casts too.
  [[nodiscard]] const Node& uncast() const;
  /// The first parent that is no parenthesis and no implicit conversion.
  [[nodiscard]] const Node& user() const;
  [[nodiscard]] bool is_wrapper() const;
  /// Also one that the compiler could not make sense of, since a declaration is missing.
  [[nodiscard]] bool is_call() const;
  /// What `=`, `+=`, `++` and their like change; null for any other node.
  [[nodiscard]] const Node* written() const;
  [[nodiscard]] std::optional<std::int64_t> constant() const;
  [[nodiscard]] std::optional<std::string> string() const;
  [[nodiscard]] ValueType type() const;
  [[nodiscard]] ValueType pointee_type() const;
  [[nodiscard]] bool is_function_handle() const;
  [[nodiscard]] bool is_local() const;
  /// Whether it names a C++ reference.
  [[nodiscard]] bool is_reference() const;

  /// Whether it or anything in it satisfies the predicate.
  template <class Predicate>
  bool any(const Predicate& predicate) const {
    if (predicate(*this)) return true;
    for (const Node* child : children) {  // NOLINT(readability-use-anyofallof)
      if (child->any(predicate)) return true;
    }
    return false;
  }

  template <class Visit>
  void each(const Visit& visit) const {
    any([&](const Node& node) { return visit(node), false; });
  }

  CXCursor cursor;
  CXCursorKind kind;
  const Node* parent = nullptr;
  std::vector<const Node*> children = {};
  Range range = {};         ///< all of a macro's use, if it comes from one
  std::size_t spelled = 0;  ///< where its name or first token is written, if that is in this file
  std::string name = {};    ///< of what it declares, refers to or calls; or its operator
  std::string entity = {};  ///< the same for every mention of one declaration
};

/// Where it is written, even as an argument of a macro.
Range spelled_range(const Node& node);

class Syntax {
 public:
  /// Missing headers and errors are tolerated: what they make unknown is left unported.
  /// `prelude` is read before the file.
  Syntax(const std::string& path, Source& source, const std::vector<std::string>& flags,
         const std::string& prelude = "");

  /// The declaration of a function that is defined in this file; null for any other.
  [[nodiscard]] const Node* definition_of(const Node& call) const;

  /// Also one that is defined in a header of the project.
  [[nodiscard]] const Node* any_definition_of(const Node& call) const;

  const Source& source;
  bool is_c = false;
  std::vector<const Node*> top_level;
  std::vector<const Node*> functions;             ///< those with bodies
  std::map<std::size_t, std::size_t> macro_uses;  ///< from where each starts to where it ends
  std::vector<std::string> missing_headers;
  std::vector<std::string> calls_in_headers;  ///< of the driver, by name
  std::set<std::string> undeclared;           ///< names that the compiler did not know
  std::set<std::string> macros;               ///< with the names that the prelude stands in for
  std::set<std::string> global_names;

 private:
  const Node* convert(CXCursor cursor, const Node* parent);
  void read_top_level(CXCursor cursor);
  void read_tokens(Source& text, CXFile file);
  void read_diagnostics();
  void read_header_functions();

  std::shared_ptr<void> index_;
  std::shared_ptr<CXTranslationUnitImpl> unit_;
  CXFile file_ = nullptr;
  std::deque<Node> nodes_;
  std::map<std::string, const Node*> header_functions_;
};

}  // namespace gantry::port
