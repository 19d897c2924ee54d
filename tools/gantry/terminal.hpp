#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include <gantry/error.hpp>

#include "detail/format.hpp"

namespace gantry::program {

/// Standard output is a pipe that nobody reads any more. It fails the command, but needs no
/// message.
struct BrokenPipe : std::exception {};

/// The text with `\xNN` for each byte of a control character, so that it neither ends a line nor
/// commands a terminal. Unlike `detail::printable`, it keeps the rest of Unicode, as a path needs.
std::string one_line(std::string_view text);

/// A fault in a text. Its message is a whole line, in the form that editors follow.
struct LocatedError : Error {
  LocatedError(std::string_view place, std::string_view reason)
      : Error(one_line(detail::str_format("{}: error: {}", place, reason))) {}
};

/// To standard output. The bytes go out at once and as they are; it throws if they cannot.
void print(std::string_view text);

/// An error, to standard error. These two escape every control character but line ends and tabs.
void print_error(std::string_view message) noexcept;
/// Anything else for standard error. It adds the newline.
void print_note(std::string_view message) noexcept;

enum class Style : std::uint8_t { bold = 1, faint = 2, red = 31, green = 32, yellow = 33 };

/// Plain, unless standard output is a terminal that wants colour. Either way it is `one_line`.
std::string styled(Style style, std::string_view text);

/// Shows how far a scan has come, once it has taken a while, if standard error is a terminal.
class Progress {
 public:
  Progress(std::string_view subject, std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void reach(std::size_t done);

 private:
  std::string subject_;
  std::size_t total_;
  std::int64_t due_;
};

}  // namespace gantry::program
