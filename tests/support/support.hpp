#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include <catch2/catch_test_macros.hpp>

#include <gantry/image/contents.hpp>

namespace support {

/// The message of an error, less the line that names the caller.
std::string without_caller(const gantry::Error& error);

/// Runs an action that must throw an `E`, and returns that.
template <class E, class Action>
E thrown(Action action) {
  try {
    static_cast<void>(action());
  } catch (const E& error) {
    return error;
  }
  FAIL("nothing was thrown");
  throw;
}

template <class E, class Action>
std::string message(Action action) {
  return without_caller(thrown<E>(action));
}

bool contains(std::string_view text, std::string_view part);

std::string read_file(const std::string& path);

/// A folder that is removed with all that is in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(std::string_view name) const;
  std::string write(std::string_view name,
                    std::string_view contents) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::string folder_;
};

void set_environment(const char* name, const char* value);

// On Windows, each of these two skips the test.

/// Runs a shell command that must succeed, and returns what it printed.
std::string run(const std::string& command);

/// Runs `body` in a forked child, and returns its result, or the message of what it threw.
std::string in_child(const std::function<std::string()>& body);

/// A module with this header and these declarations, named "k.ptx". They start on line 4.
gantry::Image ptx(std::string_view declarations, std::string_view version = "8.0",
                  std::string_view target = "sm_75", int address_size = 64);

/// A file that the build made from tests/kernels/, under its bare name.
gantry::Image built(std::string_view name);

}  // namespace support

/// The message of the `E` that an expression throws.
#define MESSAGE(E, ...) support::message<gantry::E>([&] { return __VA_ARGS__; })
#define THROWN(E, ...) support::thrown<gantry::E>([&] { return __VA_ARGS__; })
