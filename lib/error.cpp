#include <gantry/detail/handle.hpp>
#include <gantry/error.hpp>

#include "detail/format.hpp"

namespace gantry {

Error::Error(const std::string& message, std::source_location where)
    : std::runtime_error(where.line() == 0 ? message
                                           : detail::text("{}\n  called from {}:{}", message,
                                                          where.file_name(), where.line())),
      where_(where) {}

void detail::refuse_moved_from(const char* what, Where where) {
  throw ArgumentError(text("this {} was moved from, and holds nothing", what), where);
}

}  // namespace gantry
