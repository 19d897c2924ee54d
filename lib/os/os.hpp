#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Everything that Gantry asks of the operating system and the C++ runtime's extensions.

namespace gantry::detail::os {

/// An empty string with room for `size` bytes. Faulting in small pages takes longer than reading
/// the PTX in them, so a large one asks for huge pages.
std::string buffer_for(std::size_t size);

/// Up to 2 GiB. Throws `std::system_error`. Pipes and other files of unknown size work too.
std::string read_file(const std::string& path);

/// All of standard input. Throws `std::system_error`.
std::string read_input();

/// A read-only view of a file, which lasts as long as `owner`.
struct Mapping {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

/// Nothing if it is no regular file of at least `least` bytes, or cannot be mapped.
std::optional<Mapping> map_file(const std::string& path, std::size_t least);

/// Gives back the memory that reading this part of a mapping took. It can still be read again.
void release_pages(std::string_view mapped);

/// `data.find(pattern, from)`, at the speed of the C library's search.
std::size_t find(std::string_view data, std::string_view pattern, std::size_t from);

/// Empty if the variable is not set.
std::string environment(const char* name);

/// The folders that a variable such as PATH lists.
std::vector<std::string> folders_in(const char* variable);

/// Whether it is a terminal, and so takes escape sequences.
bool is_terminal(std::FILE* stream);

/// Differs in the child of a fork.
std::int64_t process_id();

/// The folder of the executable or shared library that holds this code.
std::string own_folder();

/// The C++ spelling of an Itanium-mangled name; nothing if it is not one, or if the C++ runtime has
/// no demangler, as MSVC's has not. A short name can expand without bound, so use `source_name` for
/// one from a file.
std::optional<std::string> demangle(std::string_view name);

/// A symbol of the program or of a library that it links; null if there is none.
void* global_symbol(const char* name);

/// A function of whichever GL library the program has loaded. Null if it has none.
void* gl_function(const char* name);

/// A shared library that stays loaded until the process ends: static objects may call into it
/// during exit.
class Library {
 public:
  /// On failure, returns nothing and leaves the loader's message in `reason`.
  static std::optional<Library> open(const std::string& name, std::string& reason);

  /// Nothing unless the process has it already.
  static std::optional<Library> loaded(const std::string& name);

  /// Null if there is none.
  [[nodiscard]] void* symbol(const char* name) const;

  /// The file that the loader chose.
  [[nodiscard]] std::string path() const;

 private:
  explicit Library(void* handle) : handle_(handle) {}

  void* handle_;
};

/// This platform's file names for the libraries that Gantry loads.
std::string driver_library_name();
std::string dry_run_library_name();
/// "libnvrtc.so.13" or "nvrtc64_130_0.dll" for "nvrtc" and "13".
std::string library_name(std::string_view stem, std::string_view version);

/// The folders that the environment adds to the loader's search, and those of the system.
std::vector<std::string> added_library_folders();
std::vector<std::string> system_library_folders();

/// Where a toolkit or a conda environment has its libraries.
std::vector<std::string> library_folders_under(const std::string& root);

/// Patterns for where a Python environment has those of one of NVIDIA's wheels.
std::vector<std::string> wheel_library_patterns(const std::string& root, const std::string& wheel);

}  // namespace gantry::detail::os
