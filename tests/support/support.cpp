#include "support/support.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace support {
namespace {

/// No test may fill the user's compile cache, or be answered from it.
[[maybe_unused]] const bool cache_is_off = (set_environment("GANTRY_CACHE_SIZE", "0"), true);

#ifndef _WIN32
std::string drain(int descriptor) {
  std::string text;
  std::array<char, 4096> chunk{};
  for (ssize_t size = 0; (size = read(descriptor, chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), static_cast<std::size_t>(size));
  }
  return text;
}
#endif

}  // namespace

std::string without_caller(const gantry::Error& error) {
  const std::string text = error.what();
  return text.substr(0, text.rfind("\n  called from "));
}

bool contains(std::string_view text, std::string_view part) {
  UNSCOPED_INFO("looking for \"" << part << "\" in:\n" << text);
  return text.find(part) != std::string_view::npos;
}

std::string read_file(const std::string& path) {
  const std::ifstream file{std::filesystem::path{path}, std::ios::binary};
  REQUIRE(file.is_open());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

Scratch::Scratch() {
  namespace fs = std::filesystem;
  do {
    const std::string name = "gantry-" + std::to_string(std::random_device{}());
    folder_ = (fs::temp_directory_path() / name).generic_string();
  } while (!fs::create_directory(folder_));
  fs::permissions(folder_, fs::perms::owner_all);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::path(std::string_view name) const { return folder_ + "/" + std::string(name); }

std::string Scratch::write(std::string_view name, std::string_view contents) const {
  std::ofstream{std::filesystem::path{path(name)}, std::ios::binary} << contents;
  return path(name);
}

#ifdef _WIN32

void set_environment(const char* name, const char* value) { _putenv_s(name, value); }

std::string run(const std::string& /*command*/) {
  SKIP("it needs a shell and the toolkit's programs");
  return "";
}

std::string in_child(const std::function<std::string()>& /*body*/) {
  SKIP("it needs fork");
  return "";
}

#else

void set_environment(const char* name, const char* value) { setenv(name, value, 1); }

std::string run(const std::string& command) {
  std::FILE* pipe = popen((command + " 2>&1").c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string output = drain(fileno(pipe));
  INFO(command << "\n" << output);
  REQUIRE(pclose(pipe) == 0);
  return output;
}

std::string in_child(const std::function<std::string()>& body) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    std::string result;
    try {
      result = body();
    } catch (const gantry::Error& error) {
      result = without_caller(error);
    }
    _exit(write(ends[1], result.data(), result.size()) < 0 ? 1 : 0);
  }
  close(ends[1]);
  std::string result = drain(ends[0]);
  close(ends[0]);
  int status = -1;
  waitpid(child, &status, 0);
  REQUIRE(status == 0);
  return result;
}

#endif

gantry::Image ptx(std::string_view declarations, std::string_view version, std::string_view target,
                  int address_size) {
  std::ostringstream text;
  text << ".version " << version << "\n.target " << target << '\n';
  if (address_size != 0) text << ".address_size " << address_size;
  text << '\n' << declarations;
  return gantry::Image::from_memory(text.view(), "k.ptx");
}

gantry::Image built(std::string_view name) {
  return gantry::Image::from_memory(read_file(BUILT_FOLDER "/" + std::string(name)), name);
}

}  // namespace support
