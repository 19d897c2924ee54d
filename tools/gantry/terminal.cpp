#include "terminal.hpp"

#include <array>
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

/// Whether the byte belongs to a control character: one of ASCII's, or U+0080 to U+009F in UTF-8.
bool is_control(std::string_view text, std::size_t at) noexcept {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const auto starts_wide_control = [&](std::size_t i) {
    return i + 1 < text.size() && byte(i) == 0xC2 && byte(i + 1) >= 0x80 && byte(i + 1) < 0xA0;
  };
  return byte(at) < ' ' || byte(at) == 0x7F || starts_wide_control(at) ||
         (at != 0 && starts_wide_control(at - 1));
}

std::array<char, 4> escaped(char c) noexcept {
  constexpr std::string_view digits = "0123456789abcdef";
  const unsigned byte = static_cast<unsigned char>(c);
  return {'\\', 'x', digits[byte / 16], digits[byte % 16]};
}

/// It allocates nothing, since the message may be that memory has run out.
void write_error_lines(std::string_view text) noexcept {
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool ends_line =
        text[at] == '\n' || (text[at] == '\r' && at + 1 < text.size() && text[at + 1] == '\n');
    const bool is_layout = ends_line || text[at] == '\t';
    if (is_layout || !is_control(text, at)) continue;
    const auto escape = escaped(text[at]);
    write_error({text.data() + start, at - start});
    write_error({escape.data(), escape.size()});
    start = at + 1;
  }
  write_error({text.data() + start, text.size() - start});
}

void hide_progress() noexcept {
  if (std::exchange(progress_is_shown, false)) write_error("\r\033[K");
}

[[noreturn]] void refuse_output() {
  if (os::reader_has_left()) throw BrokenPipe{};
  throw Error("cannot write to standard output: " + std::generic_category().message(errno));
}

}  // namespace

std::string one_line(std::string_view text) {
  std::string line;
  line.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_control(text, at)) {
      const auto escape = escaped(text[at]);
      line.append(escape.data(), escape.size());
    } else {
      line += text[at];
    }
  }
  return line;
}

void print(std::string_view text) {
  if (progress_is_shown && os::is_terminal(stdout)) hide_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) refuse_output();
  if (std::fflush(stdout) != 0) refuse_output();
}

void print_note(std::string_view message) noexcept {
  hide_progress();
  write_error_lines(message);
  write_error("\n");
}

void print_error(std::string_view message) noexcept {
  hide_progress();
  write_error(wants_colour(stderr) ? "gantry: \033[31merror:\033[0m " : "gantry: error: ");
  print_note(message);
}

std::string styled(Style style, std::string_view text) {
  static const bool in_colour = wants_colour(stdout);
  return in_colour
             ? detail::str_format("\033[{}m{}\033[0m", static_cast<int>(style), one_line(text))
             : one_line(text);
}

Progress::Progress(std::string_view subject, std::size_t total)
    : subject_(detail::printable(os::file_name(subject).substr(0, 40))),
      total_(total),
      due_(is_capable(stderr) ? os::now() + (3 * tenth_of_a_second) : INT64_MAX) {}

Progress::~Progress() { hide_progress(); }

void Progress::reach(std::size_t done) {
  if (os::now() < due_) return;
  due_ = os::now() + tenth_of_a_second;
  write_error(detail::str_format("\r{}: {} of {} entries\033[K", subject_, done, total_));
  progress_is_shown = true;
}

}  // namespace gantry::program
