#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <system_error>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/process.hpp"

namespace gantry::detail::os {
namespace {

volatile std::sig_atomic_t running_child = 0;

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// A terminal signals the child itself, so only what a process sent is passed on.
void pass_signal_on(int number, siginfo_t* origin, void* /*context*/) {
  if (origin->si_code <= 0 && running_child != 0) kill(running_child, number);
}

}  // namespace

std::vector<std::string> start_program(int argc, char** argv) { return {argv, argv + argc}; }

bool reader_has_left() { return errno == EPIPE; }

int run_program(const std::vector<std::string>& command, const std::vector<std::string>& variables,
                const std::function<void()>& meanwhile) {
  std::vector<std::string> all = variables;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    const std::string_view name = entry.substr(0, entry.find('=') + 1);
    if (std::ranges::none_of(variables,
                             [&](const std::string& own) { return own.starts_with(name); }))
      all.emplace_back(entry);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), nullptr, nullptr,
                                 pointers_to(command).data(), pointers_to(all).data());
  if (error != 0) throw std::system_error(error, std::generic_category());

  running_child = child;
  struct sigaction action{};
  action.sa_sigaction = pass_signal_on;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaction(number, &action, nullptr);

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    meanwhile();
    const timespec pause{0, 20'000'000};
    nanosleep(&pause, nullptr);
  }
  running_child = 0;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Finished run_captured(const std::vector<std::string>& command, bool with_errors) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (with_errors) {
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                                 pointers_to(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string output;
  std::array<char, 4096> chunk{};
  for (ssize_t size = 0; (size = read(ends[0], chunk.data(), chunk.size())) != 0;) {
    if (size < 0 && errno != EINTR) break;
    if (size > 0) output.append(chunk.data(), static_cast<std::size_t>(size));
  }
  close(ends[0]);
  if (error != 0) throw std::system_error(error, std::generic_category());
  // A host that reaps its children itself leaves no status, which then counts as success.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {status == 0, std::move(output)};
}

std::optional<std::string> output_of(const std::vector<std::string>& command) try {
  Finished finished = run_captured(command, false);
  return finished.succeeded ? std::optional{std::move(finished.output)} : std::nullopt;
} catch (const std::system_error&) {
  return std::nullopt;
}

bool make_link(const std::string& target, const std::string& path) {
  return symlink(target.c_str(), path.c_str()) == 0;
}

}  // namespace gantry::detail::os
