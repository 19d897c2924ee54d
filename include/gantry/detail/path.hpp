#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include <gantry/detail/export.hpp>

namespace gantry::detail {

/// A file name in UTF-8, from a string or, without including <filesystem>, from a path.
/// Its string is made and destroyed out of line, which spares every user the compiling of that.
struct GANTRY_API Path {
  template <class Text>
    requires std::is_convertible_v<const Text&, std::string_view>
  Path(const Text& name) : Path(std::string_view(name)) {}

  template <class FilesystemPath>
    requires requires(const FilesystemPath& path) { path.u8string(); }
  Path(const FilesystemPath& path) : Path(std::u8string_view(path.u8string())) {}

  explicit Path(std::string_view name);
  explicit Path(std::u8string_view name);
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;
  ~Path();

  std::string text;
};

}  // namespace gantry::detail
