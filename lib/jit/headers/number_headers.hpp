#pragma once

#include <string>
#include <string_view>

// The standard headers that describe the host's number types, written for NVRTC.
namespace gantry::detail {

/// "long" or "long long".
std::string_view host_int64();

/// A using-declaration for each type of <stdint.h>.
std::string integer_using_declarations();

std::string stdint_text();
std::string inttypes_text();
std::string float_text();

}  // namespace gantry::detail
