#include "terminal.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "os/files.hpp"
#include "os/os.hpp"
#include "os/process.hpp"

namespace gantry::program {
namespace {

namespace os = detail::os;

constexpr std::int64_t tenth_of_a_second = 100'000'000;
bool progress_is_shown = false;

bool is_capable(std::FILE* stream) {
  return os::is_terminal(stream) && os::environment("TERM") != "dumb";
}

bool wants_colour(std::FILE* stream) {
  return is_capable(stream) && os::environment("NO_COLOR").empty();
}

void write_error(std::string_view text) noexcept {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void hide_progress() noexcept {
  if (std::exchange(progress_is_shown, false)) write_error("\r\033[K");
}

[[noreturn]] void refuse_output() {
  if (os::reader_has_left()) throw ReaderLeft{};
  throw Error("cannot write to standard output: " + std::generic_category().message(errno));
}

}  // namespace

void print(std::string_view text) {
  if (progress_is_shown && os::is_terminal(stdout)) hide_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) refuse_output();
}

void flush_output() {
  if (std::fflush(stdout) != 0) refuse_output();
}

void remark(std::string_view message) noexcept {
  hide_progress();
  static_cast<void>(std::fflush(stdout));
  write_error(message);
  write_error("\n");
}

void complain(std::string_view message) noexcept {
  hide_progress();
  static_cast<void>(std::fflush(stdout));
  write_error(wants_colour(stderr) ? "gantry: \033[31merror:\033[0m " : "gantry: error: ");
  remark(message);
}

std::string styled(Style style, std::string_view text) {
  static const bool in_colour = wants_colour(stdout);
  return in_colour ? detail::text("\033[{}m{}\033[0m", static_cast<int>(style), text)
                   : std::string(text);
}

Progress::Progress(std::string_view subject, std::size_t total)
    : subject_(detail::printable(os::file_name(subject).substr(0, 40))),
      total_(total),
      due_(is_capable(stderr) ? os::now() + (3 * tenth_of_a_second) : INT64_MAX) {}

Progress::~Progress() { hide_progress(); }

void Progress::reach(std::size_t done) {
  if (os::now() < due_) return;
  due_ = os::now() + tenth_of_a_second;
  write_error(detail::text("\r{}: {} of {} entries\033[K", subject_, done, total_));
  progress_is_shown = true;
}

}  // namespace gantry::program
