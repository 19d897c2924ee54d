#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// What portable.cpp and each platform's files give one another.

namespace gantry::detail::os {

inline constexpr std::int64_t second = 1'000'000'000;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// The form of a UTF-8 path that the platform's file functions take, however long it is.
std::filesystem::path filesystem_path(const std::string& path);

// From the platform. The first three leave the cause of a failure in `errno`.

File open_to_read(const std::string& path);
std::FILE* binary_input();
std::optional<std::uint64_t> stated_size(std::FILE* file);

/// A link to one is not.
bool is_own_folder(const std::string& path);
std::string temporary_home();

/// A new private folder, named by six more characters. Empty if none could be made.
std::string make_unique_folder(const std::string& prefix);

// For the platform.

/// A name beside this one that no other thread or process has.
std::string temporary_name_for(const std::string& path);

/// The items of an environment variable, less the empty ones.
std::vector<std::string> listed_in(const char* variable, char divider);

}  // namespace gantry::detail::os
