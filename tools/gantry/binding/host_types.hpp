#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "abi/declaration.hpp"
#include "binding/code_text.hpp"
#include "catalogue.hpp"
#include "check/cxx_text.hpp"

namespace gantry::program {

/// Spells the host's type for a parameter or a variable, as exactly as the evidence allows.
class HostTypes {
 public:
  /// With `users_own`, structs and enums are taken to be declared already. Otherwise those that the
  /// evidence describes get mirrors in the namespace `home`, whose names come from `scope`.
  HostTypes(Scope& scope, std::string home, bool users_own)
      : scope_(scope), home_(std::move(home)), users_own_(users_own) {}

  /// `spelled` is what a mangled name says of it, or null.
  std::string parameter(const Value& value, const detail::SpelledType* spelled);
  std::string variable(const Value& value, std::string_view name);

  /// The type, as it must be written where these names are declared.
  [[nodiscard]] std::string beside(std::string_view type, const Scope& names) const {
    return with_scope(type, names, home_);
  }

  /// The headers and the mirrors that the types so far need.
  [[nodiscard]] const std::set<std::string>& headers() const { return headers_; }
  [[nodiscard]] const std::string& definitions() const { return definitions_; }

  /// The mirrors that are plain bytes, though a member keeps them from being trivially copyable.
  [[nodiscard]] const std::vector<std::string>& bytewise() const { return bytewise_; }

 private:
  struct Spelling {
    std::string text = {};  ///< empty if the type cannot be spelled
    std::size_t align = 1;
    bool is_trivial = true;
  };

  /// Whether a mirror must be defined where it is used. That of a field's pointee may follow.
  enum class Use : std::uint8_t { value, pointee };

  struct Mirror {
    Spelling spelling = {};
    bool is_declared = false;
    bool is_defined = false;
  };

  /// A member's declaration, in the parts that surround its name.
  struct HostMember {
    detail::Member member;
    Spelling type = {};
    std::string extents = {};
    std::vector<HostMember> inner = {};  ///< of an anonymous union
    bool is_overaligned = false;
  };

  // In host_types.cpp. `hint` is the name for the mirror of a type that has none.
  Spelling from_source(const detail::Type& type, Use use, std::string_view hint);
  std::string from_name(const detail::SpelledType& spelled, const detail::Type* context, Use use);
  std::string class_named(const std::string& name, const detail::Type* context, Use use);
  std::string pointee(const detail::Type& pointer, Use use, std::string_view hint);
  Spelling declared_elsewhere(const std::string& name, const detail::Type* type, Use use);

  // In host_library_types.cpp.
  std::string library_type(const std::string& name, const detail::Type* type, Use use);
  std::string template_argument(std::string_view argument, const detail::Type* context, Use use);

  // In mirrors.cpp.
  Spelling mirror(const detail::Type& type, Use use, std::string_view hint);
  void define_pointees();
  std::size_t identity(const detail::Type& type);
  void define_enum(const detail::Type& type, const std::string& name);
  void define_record(const detail::Type& type, Spelling& spelling);
  std::vector<HostMember> host_members(const detail::Type& type, const std::string& owner);
  static void restore_alignas(const detail::Type& type, std::vector<HostMember>& members);
  class RecordWriter;

  Scope& scope_;
  std::string home_;
  bool users_own_;
  std::set<std::string> headers_;
  std::string definitions_;
  std::vector<std::string> bytewise_;

  // Two types may have one name, and one type many descriptors, so mirrors go by structure.
  std::map<const detail::Type*, std::size_t> identities_;
  std::map<std::string, std::size_t> structures_;
  std::map<std::size_t, Mirror> mirrors_;
  std::map<std::string, const detail::Type*> first_named_;
  std::deque<const detail::Type*> undefined_;
};

/// The `std::` integer, or the other built-in type, of a scalar's kind and size; empty if none.
std::string number_like(const detail::Type& type);

/// Takes the extents off an array type, and spells them: "[2][3]".
std::string take_extents(const detail::Type*& type);

}  // namespace gantry::program
