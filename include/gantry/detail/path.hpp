#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace gantry::detail {

/// A file name in UTF-8, from a string or, without including <filesystem>, from a path.
struct Path {
  template <class Text>
    requires std::is_convertible_v<const Text&, std::string_view>
  Path(const Text& name) : text(std::string_view(name)) {}

  template <class FilesystemPath>
    requires requires(const FilesystemPath& path) { path.u8string(); }
  Path(const FilesystemPath& path) {
    const auto name = path.u8string();
    text.assign(name.begin(), name.end());
  }

  std::string text;
};

}  // namespace gantry::detail
