#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <system_error>

#include <fcntl.h>
#include <io.h>

#include "os/process.hpp"
#include "os/windows.hpp"

// It needs windows.h first.
#include <shellapi.h>

namespace gantry::detail::os {
namespace {

/// The console outlives the program, so it gets its own code page back.
struct Utf8Console {
  UINT before = GetConsoleOutputCP();

  Utf8Console() { SetConsoleOutputCP(CP_UTF8); }
  Utf8Console(const Utf8Console&) = delete;
  Utf8Console& operator=(const Utf8Console&) = delete;
  ~Utf8Console() {
    static_cast<void>(std::fflush(nullptr));
    SetConsoleOutputCP(before);
  }
};

}  // namespace

// Those of `main` are in the system's code page, which has lost most characters.
std::vector<std::string> start_program(int /*argc*/, char** /*argv*/) {
  static const Utf8Console console;
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);

  int count = 0;
  const std::unique_ptr<wchar_t* [], decltype(&LocalFree)> wide {
    CommandLineToArgvW(GetCommandLineW(), &count), LocalFree
  };
  if (!wide) throw std::bad_alloc{};
  std::vector<std::string> words(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = to_utf8(wide[i]);
  return words;
}

Finished run_captured(const std::vector<std::string>& /*command*/, bool /*with_errors*/) {
  throw std::system_error(std::make_error_code(std::errc::function_not_supported));
}

// The C library has no errno for a pipe that is being closed.
bool reader_has_left() {
  return errno == EPIPE || _doserrno == ERROR_NO_DATA || _doserrno == ERROR_PIPE_NOT_CONNECTED;
}

}  // namespace gantry::detail::os
