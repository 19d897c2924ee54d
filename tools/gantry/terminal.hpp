#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include <gantry/error.hpp>

#include "detail/format.hpp"

namespace gantry::program {

/// Standard output is a pipe that nobody reads any more, which is no fault.
struct ReaderLeft : std::exception {};

/// A fault in a text. Its message is a whole line, in the form that editors follow.
struct PlacedError : Error {
  PlacedError(std::string_view place, std::string_view reason)
      : Error(detail::text("{}: error: {}", place, reason)) {}
};

/// To standard output. These two throw if it cannot be written.
void print(std::string_view text);
void flush_output();

/// An error, to standard error.
void complain(std::string_view message) noexcept;
/// Anything else for standard error. It adds the newline.
void remark(std::string_view message) noexcept;

enum class Style : std::uint8_t { bold = 1, faint = 2, red = 31, green = 32, yellow = 33 };

/// Plain, unless standard output is a terminal that wants colour.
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
