#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <gantry/abi/type.hpp>

namespace gantry::detail {

/// A data member as it is declared. Unlike a `Field`, it may share its bytes with another.
struct Member {
  std::string_view name = {};  ///< empty for an anonymous union or struct
  const Type* type = nullptr;
  std::size_t bit_offset = 0;
  std::size_t bits = 0;  ///< of a bit-field
};

struct Enumerator {
  std::string_view name = {};
  std::int64_t value = 0;
};

/// What debug information tells of a type, beyond what a check compares.
struct Declaration {
  std::string_view alias = {};  ///< the typedef that a number was written as
  bool is_union = false;
  std::vector<Member> members = {};  ///< with those of the bases
  std::vector<Enumerator> enumerators = {};
  const Type* definition = nullptr;  ///< of a class that a field only points to
};

/// The declared members, or failing those the fields.
inline std::vector<Member> members_of(const Type& type) {
  if (type.declaration != nullptr) return type.declaration->members;
  std::vector<Member> members;
  members.reserve(type.field_count);
  for (std::size_t i = 0; i < type.field_count; ++i)
    members.push_back({type.fields[i].name, type.fields[i].type, type.fields[i].offset * 8});
  return members;
}

/// Evidence may tell a device's type in part. As a wildcard, an integer has either sign and a
/// pointer either constness. Of any other wildcard, only the size is known.
inline bool is_unknown(const Type& device) {
  return device.is_wildcard && device.kind == Kind::opaque;
}

inline bool is_union(const Type& type) {
  return type.declaration != nullptr && type.declaration->is_union;
}

}  // namespace gantry::detail
