#include <gantry/detail/handle.hpp>
#include <gantry/error.hpp>

#include "detail/format.hpp"

namespace gantry::detail {

Reference::Reference(std::shared_ptr<const void> object) noexcept : object_(std::move(object)) {}
Reference::Reference(const Reference& other) noexcept = default;
Reference::Reference(Reference&& other) noexcept = default;
Reference& Reference::operator=(const Reference& other) noexcept = default;
Reference& Reference::operator=(Reference&& other) noexcept = default;
Reference::~Reference() = default;

void refuse_empty(const char* what, Where where) {
  throw ArgumentError(
      str_format("this {} is empty: it was never assigned, or was moved from", what), where);
}

}  // namespace gantry::detail
