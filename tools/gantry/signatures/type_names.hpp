#pragma once

#include <map>
#include <string>
#include <vector>

#include <gantry/abi/type.hpp>

namespace gantry::program {

/// A type, with measures of how much work a walk through it is: definitions can double each other.
struct WrittenType {
  const detail::Type* type = nullptr;
  bool is_const = false;
  std::size_t depth = 0;
  std::size_t parts = 1;
};

/// What a name in signature text stands for. One of the two is set.
struct Meaning {
  WrittenType written = {};
  std::string other_text = {};  ///< the namespace or undefined name that this one is short for
};

/// The definitions in signature text, and the namespaces that are open.
class TypeNames {
 public:
  /// An empty name opens a block that adds nothing to the names in it.
  void open(std::string_view name, bool is_inline);
  void close();
  [[nodiscard]] std::size_t depth() const { return scopes_.size() - 1; }

  /// `using namespace`, until the scope closes. False if too many are in use.
  bool use_namespace(const std::string& name);

  /// The name as seen from outside every scope.
  [[nodiscard]] std::string qualified(std::string_view name) const;

  void define(std::string_view name, Meaning meaning);

  /// Null if the text has not defined it.
  [[nodiscard]] const Meaning* find(std::string_view name) const;

  /// With what it starts with replaced, if that is short for a namespace or a template.
  [[nodiscard]] std::string expanded(std::string_view name) const;

  /// The full names that a name may have, nearest first.
  [[nodiscard]] std::vector<std::string> candidates(std::string_view name) const;

 private:
  struct Scope {
    std::string prefix = {};        ///< "a::b::"
    std::string short_prefix = {};  ///< without the inline namespaces
    std::size_t used_before = 0;    ///< how many namespaces were in use when it opened
  };

  [[nodiscard]] std::vector<std::string> in_open_scopes(std::string_view name) const;

  std::vector<Scope> scopes_{1};
  std::vector<std::string> used_;  ///< as prefixes
  std::map<std::string, Meaning> defined_;
};

}  // namespace gantry::program
