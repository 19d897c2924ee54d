#pragma once

#include <map>
#include <set>
#include <string>

#include "catalogue.hpp"
#include "check/cxx_text.hpp"
#include "code_text.hpp"

namespace gantry::program {

/// Spells the host's type for a parameter or a variable, as exactly as the evidence allows.
class HostTypes {
 public:
  /// With `users_own`, structs and enums are taken to be declared already. Otherwise those that the
  /// source described get mirrors, whose names come from `scope`.
  HostTypes(Scope& scope, bool users_own) : scope_(scope), users_own_(users_own) {}

  /// `spelled` is what a mangled name says of it, or null.
  std::string parameter(const Value& value, const detail::SpelledType* spelled);
  std::string variable(const Value& value);

  /// The toolkit's headers, and the mirrors, that the types so far need.
  [[nodiscard]] const std::set<std::string_view>& headers() const { return headers_; }
  [[nodiscard]] const std::string& definitions() const { return definitions_; }

 private:
  // These are empty if the type cannot be spelled.
  std::string declared_elsewhere(const std::string& name);
  std::string from_source(const detail::Type& type);
  std::string from_name(const detail::SpelledType& spelled, std::size_t size);

  std::string pointee(const detail::Type& pointer);
  std::string member(const detail::Type& type, const std::string& name, bool is_packed);
  std::string mirror(const detail::Type& type);
  std::string mirrored_fields(const detail::Type& record, bool is_packed);

  Scope& scope_;
  bool users_own_;
  std::set<std::string_view> headers_;
  std::map<std::string, std::string> mirrors_;  ///< by the device's name

  std::set<std::string> unfinished_;  ///< begun, and not yet declared
  std::string definitions_;
};

}  // namespace gantry::program
