#pragma once

#include <optional>

#include "host_file.hpp"

// Error checks. One is removed only if its own text shows that it does nothing on success.
namespace gantry::port {

/// A statement that makes one driver call, and beyond that only checks or stores the result.
struct CheckedCall {
  const Statement* statement = nullptr;
  std::string_view result = {};  ///< the variable that it stores the result in, if any
  bool declares_result = false;
  const Statement* later_check = nullptr;  ///< an `if` that tests that variable
};

/// Nothing if the statement that has the call may do more.
std::optional<CheckedCall> as_checked_call(const HostFile& file, Tokens call);

/// Whether the function or macro that starts here only checks a result that it is passed.
bool is_check(const HostFile& file, const Token& name);

}  // namespace gantry::port
