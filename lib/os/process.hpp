#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

// The gantry program's own process, and other programs.
namespace gantry::detail::os {

/// Has the standard streams pass bytes unchanged, and returns the arguments of `main` in UTF-8.
std::vector<std::string> start_program(int argc, char** argv);

/// Whether the write that has just failed went to a pipe that nothing reads any more.
bool reader_has_left();

struct Finished {
  bool succeeded;
  std::string output;
};

/// Runs a command to its end, with no input. Throws `std::system_error` if it cannot be started,
/// and always on Windows.
Finished run_captured(const std::vector<std::string>& command, bool with_errors);

// The rest is for `gantry run`, which is not supported on Windows.
#ifndef _WIN32

/// Runs a command with these variables set, each as NAME=value, and calls `meanwhile` now and then.
/// Returns its status as a shell would. Throws `std::system_error` if it cannot be started.
int run_program(const std::vector<std::string>& command, const std::vector<std::string>& variables,
                const std::function<void()>& meanwhile);

/// What a command prints; nothing if it fails.
std::optional<std::string> output_of(const std::vector<std::string>& command);

bool make_link(const std::string& target, const std::string& path);

#endif

}  // namespace gantry::detail::os
