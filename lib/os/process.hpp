#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

// Other programs, which only the gantry program runs.
namespace gantry::detail::os {

/// Runs a command with these variables set, each as NAME=value, and calls `meanwhile` now and then.
/// Returns its status as a shell would. Throws `std::system_error` if it cannot be started.
int run_program(const std::vector<std::string>& command, const std::vector<std::string>& variables,
                const std::function<void()>& meanwhile);

/// What a command prints; nothing if it fails.
std::optional<std::string> output_of(const std::vector<std::string>& command);

bool make_link(const std::string& target, const std::string& path);

}  // namespace gantry::detail::os
