#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "abi/declaration.hpp"

namespace gantry::detail {

/// Owns descriptors that are made at run time, with the sizes of a 64-bit device.
class TypeStore {
 public:
  TypeStore() = default;
  TypeStore(const TypeStore&) = delete;
  TypeStore& operator=(const TypeStore&) = delete;

  std::string_view keep(std::string name) { return names_.emplace_back(std::move(name)); }
  const Type& add(const Type& type) { return types_.emplace_back(type); }
  Declaration& declare() { return declarations_.emplace_back(); }

  const Type& pointer_to(const Type& pointee, bool is_const) {
    return add({.kind = Kind::pointer,
                .width = Width::address,
                .points_to_const = is_const,
                .size = 8,
                .align = 8,
                .element = &pointee});
  }

  const Type& array_of(const Type& element, std::size_t count) {
    return add({.kind = Kind::array,
                .size = element.size * count,
                .align = element.align,
                .element = &element});
  }

  /// `outline` has the size, the alignment and the name.
  const Type& record(Type outline, std::vector<Field> fields) {
    outline.kind = Kind::record;
    outline.field_count = fields.size();
    outline.fields = fields_.emplace_back(std::move(fields)).data();
    return add(outline);
  }

 private:
  std::deque<std::string> names_;
  std::deque<Type> types_;
  std::deque<std::vector<Field>> fields_;
  std::deque<Declaration> declarations_;
};

}  // namespace gantry::detail
