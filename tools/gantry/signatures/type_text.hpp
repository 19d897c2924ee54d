#pragma once

#include <string>
#include <vector>

#include "abi/type_store.hpp"
#include "signatures/tokens.hpp"
#include "signatures/type_names.hpp"

namespace gantry::program {

/// Reads the types in signature text, and the definitions of their names. Whoever reads the
/// declarations around them shares its tokens.
class TypeParser {
 public:
  struct Declared {
    WrittenType written;
    std::string_view name;  ///< empty if it has none
  };

  TypeParser(Tokens& tokens, TypeNames& names, detail::TypeStore& store)
      : tokens_(tokens), names_(names), store_(store) {}

  /// Reads a struct, an enum or an alias. False if none comes next.
  bool definition();

  /// `::ns::name<arguments>`, as it is written.
  std::string qualified_name();

  /// A canonical name, in whose template arguments each alias is replaced.
  std::string resolved(const std::string& name);

  /// With its default value. What is declared as an array or a function becomes a pointer.
  WrittenType parameter();

  /// Only a pointee may be unknown, so this refuses such a type at `offset`.
  [[nodiscard]] WrittenType complete(const WrittenType& written, std::size_t offset) const;

  /// Reads what follows `namespace name =`.
  void alias_namespace(const std::string& name);

  /// Opens a namespace, unless too many are open.
  void open_scope(std::string_view name, bool is_inline);

 private:
  struct Members;
  enum class Context : std::uint8_t { top_level, inner, parameter };

  static constexpr std::size_t deepest = 64;
  static constexpr std::size_t largest_type = std::size_t{1} << 30U;
  static constexpr std::size_t most_parts = std::size_t{1} << 16U;
  static constexpr std::size_t longest_name = 4096;

  // Names and declarators, in type_text.cpp.
  void descend();
  [[nodiscard]] WrittenType bounded(const WrittenType& written) const;
  void limit_length(const std::string& name) const;
  std::string identifier();
  std::size_t number();
  bool take_qualifiers();
  [[nodiscard]] bool at_builtin_word() const;
  std::string resolved_word(const std::string& word);
  WrittenType type_spelled(std::string_view spelling);
  WrittenType unknown(const std::string& name);
  WrittenType instance(const std::string& name);
  WrittenType named(const std::string& name);
  WrittenType specifier();
  WrittenType pointer_to(const WrittenType& pointee);
  WrittenType as_member(const WrittenType& written, std::size_t offset);
  WrittenType function_returning(const WrittenType& result);
  WrittenType with_suffixes(WrittenType written, bool decays);
  Declared declarator(WrittenType written, Context context);

  // Definitions, in type_definitions.cpp.
  void alias();
  void use_namespace(const std::string& name);
  void define_type(const std::string& name, const WrittenType& written);
  std::size_t stated_alignment();
  bool at_declarator(bool last_had_name);
  void add_fields(Members& members);
  WrittenType structure();
  WrittenType enumeration();

  Tokens& tokens_;
  TypeNames& names_;
  detail::TypeStore& store_;
  std::size_t nesting_ = 0;
  std::size_t open_functions_ =
      0;  ///< parameter lists of function types, which may have references
};

}  // namespace gantry::program
