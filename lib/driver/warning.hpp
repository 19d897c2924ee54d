#pragma once

#include <string>
#include <string_view>

#include <gantry/detail/where.hpp>

namespace gantry::detail {

/// "main.cpp:12".
std::string place_text(Where where);

/// Prints a warning of the checked mode, once for each line and subject.
void warn_once(Where where, std::string_view subject, std::string_view print_note);

}  // namespace gantry::detail
