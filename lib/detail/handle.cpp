#include <memory>

#include <gantry/detail/handle.hpp>
#include <gantry/error.hpp>

#include "detail/format.hpp"

namespace gantry::detail {
namespace {

using Pointer = std::shared_ptr<const void>;

Pointer& pointer_in(unsigned char* storage) {
  return *std::launder(reinterpret_cast<Pointer*>(storage));
}
const Pointer& pointer_in(const unsigned char* storage) {
  return *std::launder(reinterpret_cast<const Pointer*>(storage));
}

}  // namespace

Reference::Reference(const Reference& other) noexcept {
  new (&storage_) Pointer(pointer_in(other.storage_));
}

Reference::Reference(Reference&& other) noexcept {
  new (&storage_) Pointer(std::move(pointer_in(other.storage_)));
}

Reference& Reference::operator=(const Reference& other) noexcept {
  if (this != &other) pointer_in(storage_) = pointer_in(other.storage_);
  return *this;
}

Reference& Reference::operator=(Reference&& other) noexcept {
  pointer_in(storage_) = std::move(pointer_in(other.storage_));
  return *this;
}

Reference::~Reference() { pointer_in(storage_).~Pointer(); }

void refuse_empty(const char* what, Where where) {
  throw ArgumentError(
      str_format("this {} is empty: it was never assigned, or was moved from", what), where);
}

}  // namespace gantry::detail
