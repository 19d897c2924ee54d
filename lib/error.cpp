#include <gantry/error.hpp>

#include "detail/format.hpp"

namespace gantry {

Error::Error(const std::string& message, std::source_location where)
    : std::runtime_error(where.line() == 0 ? message
                                           : detail::str_format("{}\n  called from {}:{}", message,
                                                                where.file_name(), where.line())),
      where_(where) {}

}  // namespace gantry
